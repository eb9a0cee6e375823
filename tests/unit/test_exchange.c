/* How three ranks get out of NCCL when it fails on one. This file stands in for NCCL and for the
 * GPU's stream, so it needs no GPU. A rank that is left waiting shows as a hang. */
#include "check.h"

#include "base/text.h"
#include "mpi/exchange.h"

#include <math.h>
#include <nccl.h>

typedef enum {
    REFUSED,     /* the call returns an error */
    FAILS_LATER, /* NCCL takes the call, and one of its threads fails */
    DEAD_GPU,
    SILENCE /* no error, and no end */
} fault_kind;

/* The calls are numbered. The first two open the exchange. */
enum { INIT, PROBE, JOB_TRANSFER, NEVER };

static struct {
    fault_kind kind;
    int call, rank;
} fault;

static rb_world world;
static rb_exchange exchange;
static int calls, aborts;

static bool has_struck(void) {
    return calls > fault.call;
}

static bool suffers(fault_kind kind) {
    return has_struck() && fault.kind == kind && fault.rank == world.rank;
}

static ncclResult_t take_call(void) {
    calls++;
    return suffers(REFUSED) ? ncclUnhandledCudaError : ncclInProgress;
}

/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter) */
#pragma GCC diagnostic ignored "-Wunused-parameter"

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
    return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *made, int ranks, ncclUniqueId id, int rank,
                                    ncclConfig_t *config) {
    CHECK(!config->blocking);
    *made = (ncclComm_t)&calls;
    return take_call();
}

ncclResult_t ncclSend(const void *from, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t ranks, cudaStream_t stream) {
    return ncclSuccess;
}

ncclResult_t ncclRecv(void *to, size_t count, ncclDataType_t type, int peer, ncclComm_t ranks,
                      cudaStream_t stream) {
    return ncclSuccess;
}

/* NCCL's header gives these two no prototypes. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

ncclResult_t ncclGroupStart(void) {
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void) {
    return take_call();
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t ranks, ncclResult_t *state) {
    if (suffers(SILENCE) && isfinite(exchange.deadline)) exchange.deadline--; /* time flies */
    *state = suffers(FAILS_LATER) ? ncclSystemError : ncclSuccess;
    return ncclSuccess;
}

/* The real one may wait for the other ranks to abort too. */
ncclResult_t ncclCommAbort(ncclComm_t ranks) {
    rb_world_reduce(&world, &(int64_t){0}, 1, RB_SUM_INT64);
    aborts++;
    return ncclSuccess;
}

/* Rank 1 needs nothing from the others, so its part of a failed transfer ends well. */
cudaError_t cudaStreamQuery(cudaStream_t stream) {
    if (suffers(DEAD_GPU)) return cudaErrorECCUncorrectable;
    return has_struck() && world.rank != 1 ? cudaErrorNotReady : cudaSuccess;
}

static void *stream(rb_device *own, rb_stream which) {
    return NULL;
}

static rb_status finish(rb_device *own, rb_stream which, double *seconds) {
    return suffers(DEAD_GPU) ? rb_fail(own->ctx, "the GPU is dead") : RB_OK;
}
/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */

static rb_device device;

static rb_status open_exchange(rb_transport transport) {
    static int64_t probe[2];
    calls = aborts = 0;
    exchange = (rb_exchange){&world, &device, {[RB_INPUT_CHANNEL] = true}, probe};
    return rb_exchange_open(&exchange, transport);
}

/* Passes the ranks' numbers round the ring, and votes meanwhile, as the engine does. */
static rb_status pass_round(void *received) {
    rb_transfer shift = {{&world.rank, sizeof(int), (world.rank + 1) % 3},
                         {received, sizeof(int), (world.rank + 2) % 3}};
    for (rb_status status = rb_exchange_post(&exchange, RB_INPUT_CHANNEL, shift);;) {
        if (status == RB_OK) status = rb_exchange_poll(&exchange, RB_INPUT_CHANNEL);
        int64_t votes[] = {status != RB_OK, exchange.ended[RB_INPUT_CHANNEL]};
        rb_exchange_vote(&exchange, votes, RB_COUNT(votes));
        while (!rb_exchange_has_votes(&exchange)) continue;
        if (votes[0] > 0 || votes[1] == world.size) return status;
    }
}

static void check_message(void) {
    CHECK(strstr(rb_message(test_context()).text, rb_text_of("rank %d on ", fault.rank).text));
    CHECK(strstr(rb_message(test_context()).text,
                 fault.kind == DEAD_GPU ? "the GPU is dead" : "--transport mpi"));
}

static void a_failed_start_is_an_error_if_nccl_was_asked_for(void) {
    CHECK(open_exchange(RB_TRANSPORT_NCCL) == RB_ERROR && aborts == 1);
    check_message();
    rb_exchange_close(&exchange);
}

static void a_failed_start_leads_to_mpi_under_auto(void) {
    CHECK(open_exchange(RB_TRANSPORT_AUTO) == RB_OK && !exchange.is_nccl && aborts == 1);
    int received = -1;
    CHECK(pass_round(&received) == RB_OK && received == (world.rank + 2) % 3);
    rb_exchange_close(&exchange);
}

static rb_status run_job(void) {
    CHECK(open_exchange(RB_TRANSPORT_AUTO) == RB_OK && exchange.is_nccl);
    rb_status status = pass_round(&(int){0});
    rb_exchange_close(&exchange);
    return status;
}

static void a_failed_transfer_ends_the_job(void) {
    rb_status status = run_job();
    CHECK((status == RB_ERROR) == (world.rank == fault.rank) && aborts == 1);
    CHECK(rb_world_agree(&world, status) == RB_ERROR);
    check_message();
}

/* Rank 0 sends what nobody expects, and waits for what nobody sends. */
static void closing_leaves_no_message_behind(void) {
    static char bytes[2][1 << 20];
    CHECK(open_exchange(RB_TRANSPORT_MPI) == RB_OK);
    for (int at = 0; at < 2 && world.rank == 0; at++) {
        rb_transfer stray = {{bytes[0], at ? 1 : sizeof bytes[0], 1}, {bytes[1] + at, 1, 2}};
        CHECK(rb_exchange_post(&exchange, RB_INPUT_CHANNEL, stray) == RB_OK);
    }
    rb_exchange_close(&exchange);
    int received = -1;
    CHECK(open_exchange(RB_TRANSPORT_MPI) == RB_OK);
    CHECK(pass_round(&received) == RB_OK && received == (world.rank + 2) % 3);
    rb_exchange_close(&exchange);
}

int main(void) {
    CHECK(rb_world_start(test_context(), true, &world) == RB_OK && world.size == 3);
    rb_backend backend = rb_backend_cpu;
    backend.native_stream = stream;
    backend.finish = finish;
    device = (rb_device){test_context(), &backend, .threads = 1};
    CHECK(backend.open(&device) == RB_OK);

    for (fault.rank = 0; fault.rank < world.size; fault.rank += 2)
        for (fault.call = INIT; fault.call < NEVER; fault.call++)
            for (fault.kind = REFUSED; fault.kind <= SILENCE; fault.kind++) {
                bool is_at_start = fault.call < JOB_TRANSFER;
                if (is_at_start) a_failed_start_is_an_error_if_nccl_was_asked_for();
                if (is_at_start && fault.kind != DEAD_GPU) a_failed_start_leads_to_mpi_under_auto();
                if (!is_at_start && fault.kind != SILENCE) a_failed_transfer_ends_the_job();
            }
    fault.call = NEVER;
    CHECK(run_job() == RB_OK);
    closing_leaves_no_message_behind();
    CHECK(backend.close(&device) == RB_OK);
    rb_world_end(&world);
    return 0;
}
