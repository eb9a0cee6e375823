#include "mpi/exchange_nccl.h"

#include "base/text.h"

#include <nccl.h>
#include <sched.h>

const char *rb_nccl_library(void) {
    static rb_text name;
    name = rb_text_of("NCCL %d.%d.%d", NCCL_MAJOR, NCCL_MINOR, NCCL_PATCH);
    return name.text;
}

static rb_status check(ncclResult_t result, const char *call) {
    if (result == ncclSuccess) return RB_OK;
    return rb_fail("NCCL error in %.*s: %s (%s); NCCL wants a GPU for each rank, and --transport "
                   "mpi does without it",
                   (int)strcspn(call, "("), call, ncclGetErrorString(result),
                   ncclGetLastError(NULL));
}

#define NCCL_TRY(call) RB_TRY(check((call), #call))

static rb_status open_nccl(rb_exchange *exchange) {
    const rb_world *world = exchange->world;
    ncclUniqueId id = {0};
    /* This also makes the rank's GPU the current one, which is how NCCL learns of it. */
    rb_status status = exchange->device->backend->start(exchange->device, RB_LANE_EXCHANGE);
    if (status == RB_OK && world->rank == 0)
        status = check(ncclGetUniqueId(&id), "ncclGetUniqueId");
    RB_TRY(rb_world_agree(world, status));
    rb_world_broadcast(world, &id, sizeof id, 0);
    ncclComm_t communicator = NULL;
    status =
        check(ncclCommInitRank(&communicator, world->size, id, world->rank), "ncclCommInitRank");
    if (status == RB_OK) exchange->nccl = communicator;
    return rb_world_agree(world, status);
}

static void close_nccl(rb_exchange *exchange) {
    /* Nothing is in flight after a good run, and after a bad one only an abort is sure to return.
     */
    (void)ncclCommAbort(exchange->nccl);
}

/* Waiting on the stream alone would hang for good if a peer or a link had failed. */
static rb_status wait_for(rb_exchange *exchange, cudaStream_t stream) {
    while (cudaStreamQuery(stream) == cudaErrorNotReady) {
        ncclResult_t in_flight;
        NCCL_TRY(ncclCommGetAsyncError(exchange->nccl, &in_flight));
        RB_TRY(check(in_flight, "a transfer"));
        sched_yield();
    }
    double seconds;
    return exchange->device->backend->finish(exchange->device, RB_LANE_EXCHANGE, &seconds);
}

static rb_status broadcast(rb_exchange *exchange, rb_view to, void *from_root, int root) {
    rb_device *device = exchange->device;
    cudaStream_t stream = device->backend->stream(device, RB_LANE_EXCHANGE);
    bool has_gaps = to.row_stride != to.cols;
    rb_view dense =
        rb_view_dense(has_gaps ? exchange->device_buffer : to.data, to.type, to.rows, to.cols);
    rb_status uploaded = RB_OK;
    if (exchange->world->rank == root)
        uploaded = rb_device_copy(device, RB_LANE_EXCHANGE, dense,
                                  rb_view_dense(from_root, to.type, to.rows, to.cols));
    NCCL_TRY(ncclBroadcast(dense.data, dense.data, rb_view_bytes(dense), ncclChar, root,
                           exchange->nccl, stream));
    RB_TRY(wait_for(exchange, stream));
    RB_TRY(uploaded);
    return has_gaps ? rb_device_copy(device, RB_LANE_EXCHANGE, to, dense) : RB_OK;
}

static rb_status reduce(rb_exchange *exchange, rb_view tile, int root) {
    cudaStream_t stream = exchange->device->backend->stream(exchange->device, RB_LANE_EXCHANGE);
    NCCL_TRY(ncclReduce(tile.data, tile.data, tile.rows * tile.cols,
                        tile.type == RB_F32 ? ncclFloat : ncclDouble, ncclSum, root, exchange->nccl,
                        stream));
    return wait_for(exchange, stream);
}

const rb_nccl_calls *rb_nccl(void) {
    static const rb_nccl_calls calls = {open_nccl, close_nccl, broadcast, reduce};
    return &calls;
}
