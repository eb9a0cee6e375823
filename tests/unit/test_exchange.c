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

/* The calls are numbered. The first three open the exchange. */
enum { INIT, FIRST_BROADCAST, FIRST_REDUCE, JOB_BROADCAST, JOB_REDUCE, NEVER };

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

ncclResult_t ncclBroadcast(const void *from, void *to, size_t count, ncclDataType_t type, int root,
                           ncclComm_t ranks, cudaStream_t stream) {
    return take_call();
}

ncclResult_t ncclReduce(const void *from, void *to, size_t count, ncclDataType_t type,
                        ncclRedOp_t operation, int root, ncclComm_t ranks, cudaStream_t stream) {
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

static void *stream(rb_device *device, rb_stream which) {
    return NULL;
}

static rb_status finish(rb_device *device, rb_stream which, double *seconds) {
    return suffers(DEAD_GPU) ? rb_fail(device->ctx, "the GPU is dead") : RB_OK;
}
/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */

static rb_status open_exchange(rb_transport transport) {
    calls = aborts = 0;
    return rb_exchange_open(&exchange, transport);
}

static void check_message(void) {
    CHECK(strstr(rb_message(test_context()).text, rb_text_of("rank %d on ", fault.rank).text));
    CHECK(strstr(rb_message(test_context()).text,
                 fault.kind == DEAD_GPU ? "the GPU is dead" : "--transport mpi"));
}

static void a_failed_start_is_an_error_if_nccl_was_asked_for(void) {
    CHECK(open_exchange(RB_TRANSPORT_NCCL) == RB_ERROR && aborts == 1);
    check_message();
}

static void a_failed_start_leads_to_mpi_under_auto(void) {
    CHECK(open_exchange(RB_TRANSPORT_AUTO) == RB_OK && !exchange.nccl && aborts == 1);
    double value = 0;
    rb_view view = rb_view_dense(&value, RB_F64, 1, 1);
    CHECK(rb_exchange_broadcast(&exchange, view, &(double){7}, 2) == RB_OK && value == 7);
    CHECK(rb_exchange_reduce(&exchange, view, 0) == RB_OK && (world.rank != 0 || value == 21));
}

static rb_status run_job(void) {
    CHECK(open_exchange(RB_TRANSPORT_AUTO) == RB_OK && exchange.nccl);
    rb_view view = rb_view_dense(&(double){0}, RB_F64, 1, 1);
    RB_TRY(rb_exchange_broadcast(&exchange, view, &(double){7}, 0));
    return rb_exchange_reduce(&exchange, view, 0);
}

static void a_failed_transfer_ends_the_job(void) {
    rb_status status = run_job();
    CHECK(status == (world.rank == fault.rank ? RB_ERROR : RB_CANCELLED) && aborts == 1);
    CHECK(rb_world_agree(&world, status) == RB_ERROR);
    check_message();
}

int main(void) {
    CHECK(rb_world_start(test_context(), true, &world) == RB_OK && world.size == 3);
    rb_backend backend = rb_backend_cpu;
    backend.native_stream = stream;
    backend.finish = finish;
    rb_device device = {test_context(), &backend, .threads = 1};
    CHECK(backend.open(&device) == RB_OK);
    double on_host, on_device;
    exchange = (rb_exchange){&world, &device, &on_host, &on_device, sizeof on_host};

    for (fault.rank = 0; fault.rank < world.size; fault.rank += 2)
        for (fault.call = INIT; fault.call < NEVER; fault.call++)
            for (fault.kind = REFUSED; fault.kind <= SILENCE; fault.kind++) {
                bool is_at_start = fault.call < JOB_BROADCAST;
                if (is_at_start) a_failed_start_is_an_error_if_nccl_was_asked_for();
                if (is_at_start && fault.kind != DEAD_GPU) a_failed_start_leads_to_mpi_under_auto();
                if (!is_at_start && fault.kind != SILENCE) a_failed_transfer_ends_the_job();
            }
    fault.call = NEVER;
    CHECK(run_job() == RB_OK && aborts == 0);
    rb_exchange_close(&exchange);
    CHECK(backend.close(&device) == RB_OK);
    rb_world_end(&world);
    return 0;
}
