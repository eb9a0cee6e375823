/* The exchange over NCCL. A blocking NCCL call would wait forever for a rank that has failed. So
 * the calls are non-blocking, and the ranks vote through MPI while one runs. They return together,
 * whether it works or not. */
#include "mpi/exchange.h"

#include "base/clock.h"

#include <math.h>
#include <nccl.h>
#include <sched.h>

/* NCCL starts in seconds, or never: on a wrong network interface it waits without an error. */
enum { MOST_START_SECONDS = 120 };

#define REMEDY "NCCL_DEBUG=INFO tells more, and --transport mpi does without NCCL"

#define QUOTED(text) #text
#define DIGITS(number) QUOTED(number)

const char *rb_nccl_library(void) {
    return "NCCL " DIGITS(NCCL_MAJOR) "." DIGITS(NCCL_MINOR) "." DIGITS(NCCL_PATCH);
}

static rb_status check(rb_context *ctx, ncclResult_t result, const char *call) {
    if (result == ncclSuccess || result == ncclInProgress) return RB_OK;
    return rb_fail(ctx, "NCCL error in %.*s: %s (%s); " REMEDY, (int)strcspn(call, "("), call,
                   ncclGetErrorString(result), ncclGetLastError(NULL));
}

#define NCCL_CALL(ctx, call) check(ctx, (call), #call)

/* Always aborts: nothing is in flight after a good run, and after a bad one ncclCommDestroy may
 * hang. */
static void close_nccl(rb_exchange *exchange) {
    if (exchange->nccl) (void)ncclCommAbort(exchange->nccl);
    exchange->nccl = NULL;
}

static cudaStream_t stream_of(const rb_exchange *exchange) {
    return exchange->device->backend->native_stream(exchange->device, RB_STREAM_EXCHANGE);
}

/* The last call is done when NCCL has queued its work, and the GPU has run that. */
static rb_status poll_call(rb_exchange *exchange, bool *is_done) {
    ncclResult_t state;
    RB_TRY(NCCL_CALL(exchange->world->ctx, ncclCommGetAsyncError(exchange->nccl, &state)));
    RB_TRY(check(exchange->world->ctx, state,
                 isinf(exchange->deadline) ? "a transfer" : "connecting the ranks"));
    *is_done = state == ncclSuccess && cudaStreamQuery(stream_of(exchange)) != cudaErrorNotReady;
    double seconds;
    if (*is_done) /* finish() reports a GPU fault, if that is what ended the call */
        return exchange->device->backend->finish(exchange->device, RB_STREAM_EXCHANGE, &seconds);
    if (rb_now() < exchange->deadline) return RB_OK;
    return rb_fail(exchange->world->ctx,
                   "NCCL error: the ranks have not connected in %d s; " REMEDY, MOST_START_SECONDS);
}

/* Waits for the call that gave `status`. A rank that is done keeps watching its GPU and its
 * network, since the others may still need them. After a failure all ranks abort, as NCCL requires.
 */
static rb_status complete(rb_exchange *exchange, rb_status status) {
    for (;; sched_yield()) {
        bool is_done = false;
        if (status == RB_OK) status = poll_call(exchange, &is_done);
        struct {
            int64_t failed, done;
        } votes = {status != RB_OK, is_done};
        rb_world_reduce(exchange->world, &votes, sizeof votes / sizeof(int64_t), RB_SUM_INT64);
        if (votes.failed > 0) break;
        if (votes.done == exchange->world->size) return RB_OK;
    }
    close_nccl(exchange);
    return status == RB_OK ? RB_CANCELLED : status;
}

static rb_status broadcast(rb_exchange *exchange, rb_view to, void *from_root, int root) {
    rb_device *device = exchange->device;
    bool has_gaps = to.row_stride != to.cols;
    rb_view dense =
        rb_view_dense(has_gaps ? exchange->device_buffer : to.data, to.type, to.rows, to.cols);
    rb_status status = RB_OK;
    if (exchange->world->rank == root)
        status = rb_device_copy(device, RB_STREAM_EXCHANGE, dense,
                                rb_view_dense(from_root, to.type, to.rows, to.cols));
    if (status == RB_OK)
        status = NCCL_CALL(exchange->world->ctx,
                           ncclBroadcast(dense.data, dense.data, rb_view_bytes(dense), ncclChar,
                                         root, exchange->nccl, stream_of(exchange)));
    RB_TRY(complete(exchange, status));
    return has_gaps ? rb_device_copy(device, RB_STREAM_EXCHANGE, to, dense) : RB_OK;
}

static rb_status reduce(rb_exchange *exchange, rb_view tile, int root) {
    ncclDataType_t type = tile.type == RB_F32 ? ncclFloat : ncclDouble;
    return complete(exchange,
                    NCCL_CALL(exchange->world->ctx,
                              ncclReduce(tile.data, tile.data, tile.rows * tile.cols, type, ncclSum,
                                         root, exchange->nccl, stream_of(exchange))));
}

/* NCCL connects the ranks only when a transfer needs it. A broadcast from rank 0 and a sum to it
 * use every link of the ring, so a link that cannot work fails before any data depends on it. */
static rb_status connect_ranks(rb_exchange *exchange, ncclUniqueId id) {
    const rb_world *world = exchange->world;
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    ncclComm_t *made = (ncclComm_t *)&exchange->nccl;
    RB_TRY(complete(
        exchange, NCCL_CALL(exchange->world->ctx,
                            ncclCommInitRankConfig(made, world->size, id, world->rank, &config))));
    rb_view probe = rb_view_dense(exchange->device_buffer, RB_F64, 1, 1);
    RB_TRY(broadcast(exchange, probe, &(double){0}, 0));
    return reduce(exchange, probe, 0);
}

static rb_status open_nccl(rb_exchange *exchange) {
    const rb_world *world = exchange->world;
    ncclUniqueId id = {0};
    /* This also makes the rank's GPU the current one, which is how NCCL learns of it. */
    rb_status status = exchange->device->backend->start(exchange->device, RB_STREAM_EXCHANGE);
    if (status == RB_OK && world->rank == 0)
        status = NCCL_CALL(exchange->world->ctx, ncclGetUniqueId(&id));
    RB_TRY(rb_world_agree(world, status));
    rb_world_broadcast(world, &id, sizeof id, 0);
    exchange->deadline = rb_now() + MOST_START_SECONDS;
    status = connect_ranks(exchange, id);
    exchange->deadline = INFINITY;
    return rb_world_agree(world, status);
}

const rb_nccl_calls *rb_nccl(void) {
    static const rb_nccl_calls calls = {open_nccl, close_nccl, broadcast, reduce};
    return &calls;
}
