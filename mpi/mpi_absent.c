/* A build without MPI, in which every world has one rank, and nothing is ever transferred. */
#include "base/memory.h"
#include "mpi/exchange.h"
#include "mpi/row_server.h"

/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter) */
#pragma GCC diagnostic ignored "-Wunused-parameter"

bool rb_has_mpi(void) {
    return false;
}

rb_text rb_mpi_library(void) {
    return rb_text_of("no MPI");
}

rb_status rb_world_start(rb_context *ctx, bool uses_mpi, rb_world *world) {
    return rb_world_join(ctx, NULL, world);
}

rb_status rb_world_join(rb_context *ctx, const void *communicator, rb_world *world) {
    *world = rb_world_on_this_host(ctx);
    if (!communicator) return RB_OK;
    return rb_fail_usage(ctx, "this rowblock was built without MPI; install that, and build again");
}

void rb_world_end(rb_world *world) {}
void rb_world_leave(rb_world *world) {}
void rb_world_reduce(const rb_world *world, void *values, int count, rb_reduction reduction) {}
void rb_world_broadcast(const rb_world *world, void *data, int bytes, int root) {}
void rb_world_barrier(const rb_world *world) {}

rb_status rb_world_agree(const rb_world *world, rb_status mine) {
    return mine;
}

rb_status rb_world_follow_first(const rb_world *world, rb_status first) {
    return first;
}

rb_status rb_world_gather(const rb_world *world, rb_scope scope, const void *mine, int bytes,
                          void **all) {
    if (!(*all = rb_zeros(world->ctx, 1, bytes))) return RB_ERROR;
    memcpy(*all, mine, bytes);
    return RB_OK;
}

rb_status rb_world_gather_lists(const rb_world *world, rb_list mine, int item_bytes, rb_list *all) {
    return rb_list_append(world->ctx, all, mine.items, mine.count, item_bytes);
}

rb_cuda_support rb_mpi_cuda_support(void) {
    return RB_NO_CUDA;
}

rb_status rb_exchange_open(rb_exchange *exchange, rb_transport transport) {
    return RB_OK;
}

rb_status rb_exchange_poll(rb_exchange *exchange, rb_channel channel) {
    return RB_OK;
}

void rb_exchange_abort(rb_exchange *exchange) {}
void rb_exchange_close(rb_exchange *exchange) {}
void rb_exchange_vote(rb_exchange *exchange, int64_t *votes, int count) {}

bool rb_exchange_has_votes(rb_exchange *exchange) {
    return true;
}

/* Only a second rank leads to the rest. */

rb_status rb_exchange_share(rb_exchange *exchange, int64_t lendable_bytes) {
    abort();
}

rb_status rb_exchange_post(rb_exchange *exchange, rb_channel channel, rb_transfer transfer) {
    abort();
}

void *rb_exchange_received(const rb_exchange *exchange, rb_channel channel, int64_t number) {
    abort();
}

void rb_exchange_give_back(const rb_exchange *exchange, rb_channel channel, int64_t number) {
    abort();
}

double rb_measure_link(const rb_world *world) {
    abort();
}

rb_status rb_serve_rows_during(rb_row_server *self, rb_status (*work)(void *argument)) {
    abort();
}

rb_status rb_fetch_rows(rb_row_server *self, rb_row_request request, void *into) {
    abort();
}
/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */
