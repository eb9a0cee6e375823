#include "mpi/exchange.h"

#include "base/clock.h"
#include "mpi/communicator.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

enum { SEND, RECEIVE };

struct rb_requests {
    MPI_Request transfers[RB_CHANNELS][RB_MOST_TRANSFERS][2], vote;
};

const char *rb_transport_name(rb_transport transport) {
    static const char *const names[] = {"auto", "nccl", "mpi"};
    return names[transport];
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
    if (transport == RB_TRANSPORT_MPI) return RB_OK;
    status = rb_nccl()->open(exchange);
    exchange->is_nccl = status == RB_OK;
    if (status == RB_OK || transport == RB_TRANSPORT_NCCL) return status;
    rb_note(world->ctx, "using MPI, since NCCL cannot start: %s", rb_message(world->ctx).text);
    rb_set_message(world->ctx, "%s", "");
    return RB_OK;
}

static MPI_Request *requests_of(const rb_exchange *exchange, rb_channel channel, int64_t number) {
    return exchange->requests->transfers[channel][number % RB_MOST_TRANSFERS];
}

/* A synchronous send ends only once it is received, so closing can tell when none is left. */
rb_status rb_exchange_post(rb_exchange *exchange, rb_channel channel, rb_transfer transfer) {
    const rb_world *world = exchange->world;
    if (rb_max(transfer.send.bytes, transfer.receive.bytes) > INT_MAX)
        return rb_fail(world->ctx, "a chunk of 2 GiB or more cannot pass between ranks; store the "
                                   "input in smaller chunks");
    MPI_Request *requests = requests_of(exchange, channel, exchange->posted[channel]++);
    if (exchange->is_nccl) return rb_nccl()->post(exchange, channel, transfer);
    requests[SEND] = requests[RECEIVE] = MPI_REQUEST_NULL;
    if (transfer.receive.bytes > 0)
        RB_MPI(world,
               MPI_Irecv(transfer.receive.data, (int)transfer.receive.bytes, MPI_BYTE,
                         transfer.receive.peer, channel, world->mpi->all, &requests[RECEIVE]));
    if (transfer.send.bytes > 0)
        RB_MPI(world, MPI_Issend(transfer.send.data, (int)transfer.send.bytes, MPI_BYTE,
                                 transfer.send.peer, channel, world->mpi->all, &requests[SEND]));
    return RB_OK;
}

static bool has_ended(const rb_world *world, MPI_Request *request) {
    int flag;
    RB_MPI(world, MPI_Test(request, &flag, MPI_STATUS_IGNORE));
    return flag;
}

rb_status rb_exchange_poll(rb_exchange *exchange, rb_channel channel) {
    for (int64_t *ended = &exchange->ended[channel]; *ended < exchange->posted[channel]; ++*ended) {
        MPI_Request *requests = requests_of(exchange, channel, *ended);
        bool is_over = !exchange->is_nccl && has_ended(exchange->world, &requests[RECEIVE]) &&
                       has_ended(exchange->world, &requests[SEND]);
        if (exchange->is_nccl) RB_TRY(rb_nccl()->test(exchange, channel, &is_over));
        if (!is_over) break;
    }
    return RB_OK;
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
                MPI_Request *request = &requests_of(exchange, channel, at)[half];
                if (half == RECEIVE && *request != MPI_REQUEST_NULL)
                    RB_MPI(world, MPI_Cancel(request));
                wait_discarding(world, request);
            }
    MPI_Request barrier;
    RB_MPI(world, MPI_Ibarrier(world->mpi->all, &barrier));
    wait_discarding(world, &barrier);
}

void rb_exchange_close(rb_exchange *exchange) {
    if (exchange->is_nccl)
        rb_nccl()->close(exchange);
    else if (exchange->requests)
        drain(exchange);
    free(exchange->requests);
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
