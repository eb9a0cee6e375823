/* The exchange over NCCL. A blocking call would wait forever for a rank that has failed, so none
 * blocks. Each channel has a communicator and a stream of its own. */
#include "mpi/exchange.h"

#include "base/clock.h"
#include "base/memory.h"
#include "kernels/cuda/library.h"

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

/* It is loaded late. Otherwise PyTorch would find this NCCL in the process, and fail on it if it
 * needs a newer one. */
#define FOR_EACH_CALL(X)                                                                           \
    X(ncclCommAbort)                                                                               \
    X(ncclCommGetAsyncError)                                                                       \
    X(ncclCommInitRankConfig)                                                                      \
    X(ncclGetErrorString)                                                                          \
    X(ncclGetLastError)                                                                            \
    X(ncclGetUniqueId)                                                                             \
    X(ncclGroupEnd)                                                                                \
    X(ncclGroupStart)                                                                              \
    X(ncclRecv)                                                                                    \
    X(ncclSend)

struct rb_nccl_state {
    ncclComm_t communicators[RB_CHANNELS];
    FOR_EACH_CALL(RB_LIBRARY_POINTER)
};

static rb_status load(rb_exchange *exchange) {
    RB_TRY(rb_allocate(exchange->world->ctx, &exchange->nccl, 1));
#define CALL(name) RB_LIBRARY_CALL(*exchange->nccl, name)
    const rb_library_call calls[] = {FOR_EACH_CALL(CALL){0}};
    return rb_library_load(exchange->world->ctx, "NCCL", "libnccl.so." DIGITS(NCCL_MAJOR), calls);
}

static rb_status check(const rb_exchange *exchange, ncclResult_t result, const char *call) {
    if (result == ncclSuccess || result == ncclInProgress) return RB_OK;
    return rb_fail(exchange->world->ctx, "NCCL error in %.*s: %s (%s); " REMEDY,
                   (int)strcspn(call, "("), call, exchange->nccl->ncclGetErrorString(result),
                   exchange->nccl->ncclGetLastError(NULL));
}

#define NCCL_CALL(exchange, call) check(exchange, (exchange)->nccl->call, #call)

/* Always aborts: nothing is in flight after a good run, and after a bad one ncclCommDestroy may
 * hang. */
static void close_nccl(rb_exchange *exchange) {
    struct rb_nccl_state *nccl = exchange->nccl;
    for (rb_channel channel = 0; nccl && channel < RB_CHANNELS; channel++)
        if (nccl->communicators[channel]) (void)nccl->ncclCommAbort(nccl->communicators[channel]);
    free(nccl);
    exchange->nccl = NULL;
}

static rb_stream stream_of(rb_channel channel) {
    return channel == RB_INPUT_CHANNEL ? RB_STREAM_EXCHANGE : RB_STREAM_SUMS;
}

static rb_status add_to_group(const rb_exchange *exchange, rb_transfer transfer, ncclComm_t ranks,
                              cudaStream_t stream) {
    if (transfer.send.bytes > 0)
        RB_TRY(NCCL_CALL(exchange, ncclSend(transfer.send.data, transfer.send.bytes, ncclChar,
                                            transfer.send.peer, ranks, stream)));
    if (transfer.receive.bytes == 0) return RB_OK;
    return NCCL_CALL(exchange, ncclRecv(transfer.receive.data, transfer.receive.bytes, ncclChar,
                                        transfer.receive.peer, ranks, stream));
}

/* As a group, neither half waits for the other. */
static rb_status post(rb_exchange *exchange, rb_channel channel, rb_transfer transfer) {
    rb_device *device = exchange->device;
    RB_TRY(NCCL_CALL(exchange, ncclGroupStart()));
    rb_status status = add_to_group(exchange, transfer, exchange->nccl->communicators[channel],
                                    device->backend->native_stream(device, stream_of(channel)));
    ncclResult_t ending = exchange->nccl->ncclGroupEnd();
    return status == RB_OK ? check(exchange, ending, "a transfer") : status;
}

/* The last call has ended when NCCL has queued its work, and the GPU has run that. */
static rb_status test(rb_exchange *exchange, rb_channel channel, bool *has_ended) {
    rb_device *device = exchange->device;
    ncclResult_t state;
    RB_TRY(
        NCCL_CALL(exchange, ncclCommGetAsyncError(exchange->nccl->communicators[channel], &state)));
    RB_TRY(
        check(exchange, state, isinf(exchange->deadline) ? "a transfer" : "connecting the ranks"));
    cudaStream_t stream = device->backend->native_stream(device, stream_of(channel));
    *has_ended = state == ncclSuccess && cudaStreamQuery(stream) != cudaErrorNotReady;
    double seconds;
    if (*has_ended) /* finish() reports a GPU fault, if that is what ended the call */
        return device->backend->finish(device, stream_of(channel), &seconds);
    if (rb_now() < exchange->deadline) return RB_OK;
    return rb_fail(device->ctx, "NCCL error: the ranks have not connected in %d s; " REMEDY,
                   MOST_START_SECONDS);
}

/* Waits on all ranks for the call that gave `status`. A rank that is done keeps watching its GPU
 * and its network, since the others may still need them. */
static rb_status complete(rb_exchange *exchange, rb_channel channel, rb_status status) {
    for (;; sched_yield()) {
        bool has_ended = false;
        if (status == RB_OK) status = test(exchange, channel, &has_ended);
        int64_t votes[] = {status != RB_OK, has_ended};
        rb_world_reduce(exchange->world, votes, RB_COUNT(votes), RB_SUM_INT64);
        if (votes[0] > 0) return status == RB_OK ? RB_CANCELLED : status;
        if (votes[1] == exchange->world->size) return RB_OK;
    }
}

/* NCCL connects two ranks only when a transfer needs it. A byte goes round the ring, so that a
 * network that cannot work fails before any data depends on it. */
static rb_status connect_ranks(rb_exchange *exchange, rb_channel channel) {
    const rb_world *world = exchange->world;
    ncclUniqueId id = {0};
    /* This also makes the rank's GPU the current one, which is how NCCL learns of it. */
    rb_status status = exchange->device->backend->start(exchange->device, stream_of(channel));
    if (status == RB_OK && world->rank == 0) status = NCCL_CALL(exchange, ncclGetUniqueId(&id));
    RB_TRY(rb_world_agree(world, status));
    rb_world_broadcast(world, &id, sizeof id, 0);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    ncclComm_t *made = &exchange->nccl->communicators[channel];
    RB_TRY(complete(
        exchange, channel,
        NCCL_CALL(exchange, ncclCommInitRankConfig(made, world->size, id, world->rank, &config))));
    rb_transfer probe = {
        {exchange->probe, 1, (world->rank + 1) % world->size},
        {(int64_t *)exchange->probe + 1, 1, (world->rank + world->size - 1) % world->size}};
    return complete(exchange, channel, post(exchange, channel, probe));
}

/* After a failure all ranks abort, as NCCL requires. */
static rb_status open_nccl(rb_exchange *exchange) {
    rb_status status = rb_world_agree(exchange->world, load(exchange));
    exchange->deadline = rb_now() + MOST_START_SECONDS;
    for (rb_channel channel = 0; channel < RB_CHANNELS && status == RB_OK; channel++)
        if (exchange->uses[channel]) status = connect_ranks(exchange, channel);
    exchange->deadline = INFINITY;
    if (status != RB_OK) close_nccl(exchange);
    return rb_world_agree(exchange->world, status);
}

const rb_nccl_calls *rb_nccl(void) {
    static const rb_nccl_calls calls = {open_nccl, close_nccl, post, test};
    return &calls;
}
