#include "mpi/exchange.h"

#include "base/clock.h"
#include "mpi/communicator.h"

#include <limits.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { SEND, RECEIVE };

/* A segment begins with a flag for each transfer, which is set while its buffer is lent. */
typedef atomic_bool loan_flags[RB_CHANNELS][RB_MOST_TRANSFERS];
enum { FLAG_BYTES = 4096 };

/* The places of a buffer and of its flag, in the lender's segment. */
typedef struct {
    int64_t data, flag;
} loan;

typedef struct {
    MPI_Request halves[2];
    loan lent, borrowed;
    char *received, *lender; /* the second is a segment, or NULL */
} transfer_state;

struct rb_requests {
    transfer_state transfers[RB_CHANNELS][RB_MOST_TRANSFERS];
    MPI_Request vote;
};

/* An extension, which Open MPI, MPICH and MVAPICH have. */
int MPIX_Query_cuda_support(void) __attribute__((weak)); /* NOLINT(readability-*) */

rb_cuda_support rb_mpi_cuda_support(void) {
    if (!MPIX_Query_cuda_support || !MPIX_Query_cuda_support()) return RB_NO_CUDA;
    const char prefix[] = "Open MPI v";
    rb_text library = rb_mpi_library();
    bool is_old = strncmp(library.text, prefix, strlen(prefix)) == 0 &&
                  strtol(library.text + strlen(prefix), NULL, 10) < 5;
    return is_old ? RB_CUDA_BUILT_IN : RB_CUDA_ENABLED;
}

rb_status rb_exchange_share(rb_exchange *exchange, int64_t lendable_bytes) {
    RB_TRY(rb_shared_memory_open(exchange->world, FLAG_BYTES + lendable_bytes, &exchange->shared));
    if (exchange->shared.own) exchange->lendable = exchange->shared.own + FLAG_BYTES;
    return RB_OK;
}

rb_status rb_exchange_open(rb_exchange *exchange, rb_transport transport) {
    const rb_world *world = exchange->world;
    if (world->size == 1) return RB_OK;
    struct rb_requests *requests = malloc(sizeof *requests);
    rb_status status =
        rb_world_agree(world, requests ? RB_OK : rb_fail(world->ctx, "out of host memory"));
    if (status != RB_OK) {
        free(requests);
        return status;
    }
    exchange->requests = requests;
    exchange->reaches_gpu = transport == RB_TRANSPORT_CUDA_MPI;
    if (transport == RB_TRANSPORT_MPI || exchange->reaches_gpu) return RB_OK;
    status = rb_nccl()->open(exchange);
    exchange->is_nccl = exchange->reaches_gpu = status == RB_OK;
    if (status == RB_OK || transport == RB_TRANSPORT_NCCL) return status;
    rb_note(world->ctx, "using MPI, since NCCL cannot start: %s", rb_message(world->ctx).text);
    rb_set_message(world->ctx, "%s", "");
    return RB_OK;
}

static transfer_state *state_of(const rb_exchange *exchange, rb_channel channel, int64_t number) {
    return &exchange->requests->transfers[channel][number % RB_MOST_TRANSFERS];
}

static atomic_bool *loan_flag(const rb_exchange *exchange, rb_channel channel, int64_t number) {
    return &(*(loan_flags *)exchange->shared.own)[channel][number % RB_MOST_TRANSFERS];
}

/* Turns the halves whose peers share memory into transfers of loans. */
static void lend(rb_exchange *exchange, rb_channel channel, int64_t number, rb_transfer *transfer) {
    transfer_state *state = state_of(exchange, channel, number);
    if (transfer->receive.bytes > 0)
        state->lender = rb_shared_memory_of(&exchange->shared, transfer->receive.peer);
    if (state->lender) {
        transfer->receive.data = &state->borrowed;
        transfer->receive.bytes = sizeof state->borrowed;
    }
    if (transfer->send.bytes == 0 || !rb_exchange_lends_to(exchange, transfer->send.peer)) return;
    char *segment = exchange->shared.own;
    atomic_bool *flag = loan_flag(exchange, channel, number);
    *flag = true;
    state->lent = (loan){(char *)transfer->send.data - segment, (char *)flag - segment};
    transfer->send.data = &state->lent;
    transfer->send.bytes = sizeof state->lent;
}

/* A synchronous send ends only once it is received, so closing can tell when none is left. */
rb_status rb_exchange_post(rb_exchange *exchange, rb_channel channel, rb_transfer transfer) {
    const rb_world *world = exchange->world;
    if (rb_max(transfer.send.bytes, transfer.receive.bytes) > INT_MAX)
        return rb_fail(world->ctx, "a chunk of 2 GiB or more cannot pass between ranks; store the "
                                   "input in smaller chunks");
    int64_t number = exchange->posted[channel]++;
    transfer_state *state = state_of(exchange, channel, number);
    *state =
        (transfer_state){{MPI_REQUEST_NULL, MPI_REQUEST_NULL}, .received = transfer.receive.data};
    if (exchange->is_nccl) return rb_nccl()->post(exchange, channel, transfer);
    lend(exchange, channel, number, &transfer);
    if (transfer.receive.bytes > 0)
        RB_MPI(world,
               MPI_Irecv(transfer.receive.data, (int)transfer.receive.bytes, MPI_BYTE,
                         transfer.receive.peer, channel, world->mpi->all, &state->halves[RECEIVE]));
    if (transfer.send.bytes > 0)
        RB_MPI(world,
               MPI_Issend(transfer.send.data, (int)transfer.send.bytes, MPI_BYTE,
                          transfer.send.peer, channel, world->mpi->all, &state->halves[SEND]));
    return RB_OK;
}

static bool has_ended(const rb_world *world, MPI_Request *request) {
    return rb_mpi_test(world, request, MPI_STATUS_IGNORE);
}

rb_status rb_exchange_poll(rb_exchange *exchange, rb_channel channel) {
    const rb_world *world = exchange->world;
    int64_t *arrived = &exchange->arrived[channel], *ended = &exchange->ended[channel];
    for (; *arrived < exchange->posted[channel]; ++*arrived) {
        bool is_over = has_ended(world, &state_of(exchange, channel, *arrived)->halves[RECEIVE]);
        if (exchange->is_nccl) RB_TRY(rb_nccl()->test(exchange, channel, &is_over));
        if (!is_over) break;
    }
    while (*ended < *arrived &&
           has_ended(world, &state_of(exchange, channel, *ended)->halves[SEND]) &&
           !(exchange->lendable && *loan_flag(exchange, channel, *ended)))
        ++*ended;
    return RB_OK;
}

void *rb_exchange_received(const rb_exchange *exchange, rb_channel channel, int64_t number) {
    const transfer_state *state = state_of(exchange, channel, number);
    return state->lender ? state->lender + state->borrowed.data : state->received;
}

void rb_exchange_give_back(const rb_exchange *exchange, rb_channel channel, int64_t number) {
    const transfer_state *state = state_of(exchange, channel, number);
    if (state->lender) *(atomic_bool *)(state->lender + state->borrowed.flag) = false;
}

void rb_exchange_vote(rb_exchange *exchange, int64_t *votes, int count) {
    const rb_world *world = exchange->world;
    if (world->size > 1)
        RB_MPI(world, MPI_Iallreduce(MPI_IN_PLACE, votes, count, MPI_INT64_T, MPI_SUM,
                                     world->mpi->all, &exchange->requests->vote));
}

bool rb_exchange_has_votes(rb_exchange *exchange) {
    return exchange->world->size == 1 || has_ended(exchange->world, &exchange->requests->vote);
}

static void discard_arrivals(const rb_world *world) {
    for (;;) {
        int has_one, bytes;
        MPI_Status found;
        RB_MPI(world, MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, world->mpi->all, &has_one, &found));
        if (!has_one) return;
        RB_MPI(world, MPI_Get_count(&found, MPI_BYTE, &bytes));
        void *unwanted = malloc(bytes);
        rb_mpi_check(world, unwanted ? MPI_SUCCESS : MPI_ERR_NO_MEM, "ending the transfers");
        RB_MPI(world, MPI_Recv(unwanted, bytes, MPI_BYTE, found.MPI_SOURCE, found.MPI_TAG,
                               world->mpi->all, MPI_STATUS_IGNORE));
        free(unwanted);
    }
}

static void wait_discarding(const rb_world *world, MPI_Request *request) {
    for (double since = rb_now(); !has_ended(world, request); rb_pause_after(rb_now() - since))
        discard_arrivals(world);
}

/* A receive can be cancelled, but a send cannot. So each rank takes in whatever comes, until all
 * ranks' sends have ended. */
static void drain(rb_exchange *exchange) {
    const rb_world *world = exchange->world;
    for (int half = RECEIVE; half >= SEND; half--)
        for (rb_channel channel = 0; channel < RB_CHANNELS; channel++)
            for (int64_t at = exchange->ended[channel]; at < exchange->posted[channel]; at++) {
                MPI_Request *request = &state_of(exchange, channel, at)->halves[half];
                if (half == RECEIVE && *request != MPI_REQUEST_NULL)
                    RB_MPI(world, MPI_Cancel(request));
                wait_discarding(world, request);
            }
    MPI_Request barrier;
    RB_MPI(world, MPI_Ibarrier(world->mpi->all, &barrier));
    wait_discarding(world, &barrier);
}

void rb_exchange_abort(rb_exchange *exchange) {
    if (exchange->is_nccl) rb_nccl()->close(exchange);
}

void rb_exchange_close(rb_exchange *exchange) {
    rb_exchange_abort(exchange);
    if (exchange->requests && !exchange->is_nccl) drain(exchange);
    free(exchange->requests);
    rb_shared_memory_close(&exchange->shared);
    *exchange = (rb_exchange){0};
}

#define MOST_PROBE_BYTES (16 * RB_MIB)
#define ENOUGH_PROBE_SECONDS 0.01

/* The first message only opens the connection. */
double rb_measure_link(const rb_world *world) {
    char *memory = calloc(2, MOST_PROBE_BYTES);
    int64_t least[] = {memory != NULL, world->node_size};
    rb_world_reduce(world, least, RB_COUNT(least), RB_MIN_INT64);
    int to = (int)((world->rank + least[1]) % world->size),
        from = (int)((world->rank + world->size - least[1]) % world->size);
    double rate = 0;
    for (int bytes = 1; least[0] && bytes <= MOST_PROBE_BYTES;
         bytes = (int)rb_max(256 * RB_KIB, 4 * (int64_t)bytes)) {
        rb_world_barrier(world);
        double started = rb_now();
        RB_MPI(world, MPI_Sendrecv(memory, bytes, MPI_BYTE, to, 0, memory + MOST_PROBE_BYTES, bytes,
                                   MPI_BYTE, from, 0, world->mpi->all, MPI_STATUS_IGNORE));
        double seconds = rb_now() - started;
        rb_world_reduce(world, &seconds, 1, RB_MAX_DOUBLE);
        rate = fmax(rate, bytes / seconds);
        if (bytes > 1 && seconds >= ENOUGH_PROBE_SECONDS) break;
    }
    free(memory);
    return rate > 0 ? ldexp(1, ilogb(rate)) : 0;
}
