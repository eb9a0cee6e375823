/* NCCL would wait for good for a rank that has failed. So its calls are made not to block, and a
 * rank that fails tells the others through MPI. */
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
    if (result == ncclSuccess || result == ncclInProgress) return RB_OK;
    return rb_fail("NCCL error in %.*s: %s (%s); NCCL wants a GPU for each rank, and --transport "
                   "mpi does without it",
                   (int)strcspn(call, "("), call, ncclGetErrorString(result),
                   ncclGetLastError(NULL));
}

#define NCCL_TRY(call) RB_TRY(check((call), #call))

static void close_nccl(rb_exchange *exchange) {
    /* Nothing is in flight after a good run, and after a bad one only an abort is sure to return.
     */
    if (exchange->nccl) (void)ncclCommAbort(exchange->nccl);
    exchange->nccl = NULL;
}

/* Until NCCL has queued the last call, and then, with a stream, until that has run. */
static rb_status wait_for(rb_exchange *exchange, cudaStream_t stream) {
    for (;; sched_yield()) {
        ncclResult_t state;
        NCCL_TRY(ncclCommGetAsyncError(exchange->nccl, &state));
        RB_TRY(check(state, stream ? "a transfer" : "ncclCommInitRankConfig"));
        if (state == ncclSuccess && (!stream || cudaStreamQuery(stream) != cudaErrorNotReady))
            return RB_OK;
        if (rb_world_hears_alarm()) return RB_CANCELLED;
    }
}

static rb_status complete(rb_exchange *exchange, rb_status called, cudaStream_t stream) {
    rb_status status = called == RB_OK ? wait_for(exchange, stream) : called;
    if (status == RB_ERROR) rb_world_raise_alarm(exchange->world);
    if (status != RB_OK) close_nccl(exchange); /* its kernel would hold the GPU up */
    if (status != RB_OK || !stream) return status;
    double seconds;
    return exchange->device->backend->finish(exchange->device, RB_LANE_EXCHANGE, &seconds);
}

#define NCCL_RUN(exchange, call, stream) complete(exchange, check((call), #call), stream)

static rb_status open_nccl(rb_exchange *exchange) {
    const rb_world *world = exchange->world;
    ncclUniqueId id = {0};
    /* This also makes the rank's GPU the current one, which is how NCCL learns of it. */
    rb_status status = exchange->device->backend->start(exchange->device, RB_LANE_EXCHANGE);
    if (status == RB_OK && world->rank == 0)
        status = check(ncclGetUniqueId(&id), "ncclGetUniqueId");
    RB_TRY(rb_world_agree(world, status));
    rb_world_broadcast(world, &id, sizeof id, 0);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    ncclComm_t *made = (ncclComm_t *)&exchange->nccl;
    return rb_world_agree(
        world, NCCL_RUN(exchange,
                        ncclCommInitRankConfig(made, world->size, id, world->rank, &config), NULL));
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
    RB_TRY(NCCL_RUN(exchange,
                    ncclBroadcast(dense.data, dense.data, rb_view_bytes(dense), ncclChar, root,
                                  exchange->nccl, stream),
                    stream));
    RB_TRY(uploaded);
    return has_gaps ? rb_device_copy(device, RB_LANE_EXCHANGE, to, dense) : RB_OK;
}

static rb_status reduce(rb_exchange *exchange, rb_view tile, int root) {
    cudaStream_t stream = exchange->device->backend->stream(exchange->device, RB_LANE_EXCHANGE);
    ncclDataType_t type = tile.type == RB_F32 ? ncclFloat : ncclDouble;
    return NCCL_RUN(exchange,
                    ncclReduce(tile.data, tile.data, tile.rows * tile.cols, type, ncclSum, root,
                               exchange->nccl, stream),
                    stream);
}

const rb_nccl_calls *rb_nccl(void) {
    static const rb_nccl_calls calls = {open_nccl, close_nccl, broadcast, reduce};
    return &calls;
}
