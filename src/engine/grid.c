#include "engine/grid.h"

static void find_next_shift(rb_transfers *self) {
    do self->has_next = rb_deliveries_next(&self->deliveries, &self->next);
    while (self->has_next && self->next.kind != RB_SHIFT);
}

rb_status rb_grid_open(rb_pipeline *pipeline) {
    const rb_plan *plan = pipeline->plan;
    rb_transfers *self = &pipeline->transfers;
    bool shares_inputs = plan->grid.rows * plan->grid.cols > 1;
    *self = (rb_transfers){{RB_COUNTER_ZERO, RB_COUNTER_ZERO},
                           {RB_COUNTER_ZERO, RB_COUNTER_ZERO},
                           .reduction = {.begun = RB_COUNTER_ZERO, .done = RB_COUNTER_ZERO},
                           .deliveries = rb_deliveries_of(plan, pipeline->world->rank),
                           .staged = -1};
    if (shares_inputs) find_next_shift(self);
    rb_exchange *exchange = &pipeline->exchange;
    *exchange =
        (rb_exchange){pipeline->world, pipeline->device, {shares_inputs, plan->grid.layers > 1}};
    if (pipeline->transport == RB_TRANSPORT_MPI && plan->lenders > 1)
        RB_TRY(rb_exchange_share(exchange, rb_buffers_lendable_bytes(plan)));
    RB_TRY(rb_world_agree(
        pipeline->world,
        rb_buffers_allocate(plan, pipeline->device, exchange->lendable, &pipeline->buffers)));
    exchange->probe = pipeline->buffers.probe;
    return rb_exchange_open(exchange, pipeline->transport);
}

rb_status rb_grid_pin(rb_pipeline *pipeline) {
    rb_device *device = pipeline->device;
    const rb_shared_memory *shared = &pipeline->exchange.shared;
    for (int *at = &pipeline->transfers.pinned; *at < shared->count; ++*at)
        RB_TRY(device->backend->pin(device, shared->segments[*at].memory, shared->bytes));
    return rb_allocation_pin(device, &pipeline->buffers.all[RB_PINNED_MEMORY]);
}

rb_status rb_grid_close(rb_pipeline *pipeline) {
    rb_device *device = pipeline->device;
    /* After a failure, kernels may still be at work in a caller's array, or in what is kept. */
    rb_status status = RB_OK;
    if (pipeline->ctx->expects_more_jobs && !device->backend->is_host)
        status = device->backend->synchronize(
            device, device->backend->native_stream(device, RB_STREAM_COMPUTE));
    for (int at = 0; at < pipeline->transfers.pinned && status == RB_OK; at++)
        status = device->backend->unpin(device, pipeline->exchange.shared.segments[at].memory);
    rb_exchange_close(&pipeline->exchange);
    return rb_first_failure(status, rb_buffers_release(pipeline->plan, device, &pipeline->buffers));
}

static void *receive_slot(const rb_pipeline *pipeline, int64_t shift) {
    rb_slots slots = rb_staging_of(pipeline)->pieces;
    return rb_slot(slots, shift % slots.count);
}

/* The memory from which this rank's piece leaves, or NULL while it is not yet read. NCCL has one
 * transfer under way, so one buffer on the GPU will do. */
static rb_status find_own_piece(rb_pipeline *pipeline, const rb_source *source, void **memory) {
    rb_transfers *self = &pipeline->transfers;
    int64_t number = self->next.own_number, readers = pipeline->plan->readers;
    *memory = rb_ring_peek(&pipeline->read_rings[number % readers], number / readers);
    if (!*memory || !pipeline->exchange.is_nccl) return RB_OK;
    rb_view on_host = rb_piece_in_transit(source, self->next.own, *memory), on_device = on_host;
    *memory = on_device.data = pipeline->buffers.device_staging.leaving_piece;
    if (self->staged == number) return RB_OK;
    self->staged = number;
    return rb_device_copy(pipeline->device, RB_STREAM_EXCHANGE, on_device, on_host);
}

static rb_status post(rb_pipeline *pipeline, rb_channel channel, rb_transfer transfer) {
    pipeline->tally.bytes.sent += transfer.send.bytes;
    pipeline->tally.bytes.received += transfer.receive.bytes;
    return rb_exchange_post(&pipeline->exchange, channel, transfer);
}

static rb_status post_shifts(rb_pipeline *pipeline) {
    rb_transfers *self = &pipeline->transfers;
    const rb_delivery *next = &self->next;
    for (; self->has_next && rb_exchange_has_room(&pipeline->exchange, RB_INPUT_CHANNEL);
         find_next_shift(self)) {
        int64_t shift = pipeline->exchange.posted[RB_INPUT_CHANNEL];
        if (shift >= self->shifts_released + pipeline->plan->receive_slots) break;
        const rb_source *source = pipeline->job->inputs[next->place->holder].source;
        rb_transfer transfer = {
            {NULL, rb_view_bytes(rb_piece_in_transit(source, next->own, NULL)), next->to},
            {receive_slot(pipeline, shift),
             rb_view_bytes(rb_piece_in_transit(source, next->received, NULL)), next->from}};
        if (transfer.send.bytes > 0) RB_TRY(find_own_piece(pipeline, source, &transfer.send.data));
        if (transfer.send.bytes > 0 && !transfer.send.data) break;
        RB_TRY(post(pipeline, RB_INPUT_CHANNEL, transfer));
    }
    return RB_OK;
}

static rb_status post_sums(rb_pipeline *pipeline) {
    const rb_transfers *self = &pipeline->transfers;
    const int64_t *posted = &pipeline->exchange.posted[RB_SUM_CHANNEL];
    while (*posted < self->sums_asked && rb_exchange_has_room(&pipeline->exchange, RB_SUM_CHANNEL))
        RB_TRY(post(pipeline, RB_SUM_CHANNEL, self->sums[*posted % RB_COUNT(self->sums)]));
    return RB_OK;
}

/* Returns whether the counter was behind. */
static bool catch_up(rb_counter *counter, int64_t count) {
    int64_t behind = count - rb_counter_value(counter);
    for (int64_t at = 0; at < behind; at++) rb_counter_step(counter);
    return behind > 0;
}

rb_status rb_grid_progress(rb_pipeline *pipeline, bool *has_moved) {
    rb_exchange *exchange = &pipeline->exchange;
    for (rb_channel channel = 0; channel < RB_CHANNELS; channel++) {
        int64_t posted = exchange->posted[channel];
        RB_TRY(rb_exchange_poll(exchange, channel));
        *has_moved |= catch_up(&pipeline->transfers.arrived[channel], exchange->arrived[channel]);
        *has_moved |= catch_up(&pipeline->transfers.ended[channel], exchange->ended[channel]);
        RB_TRY(channel == RB_INPUT_CHANNEL ? post_shifts(pipeline) : post_sums(pipeline));
        *has_moved |= exchange->posted[channel] > posted;
    }
    return RB_OK;
}

static bool is_under_way(const rb_pipeline *pipeline, rb_channel channel) {
    return pipeline->exchange.posted[channel] > pipeline->exchange.ended[channel];
}

bool rb_grid_is_busy(const rb_pipeline *pipeline) {
    return is_under_way(pipeline, RB_INPUT_CHANNEL) || is_under_way(pipeline, RB_SUM_CHANNEL);
}

bool rb_grid_is_awaited(rb_pipeline *pipeline) {
    return (is_under_way(pipeline, RB_SUM_CHANNEL) && pipeline->transfers.reduction.is_awaited) ||
           (is_under_way(pipeline, RB_INPUT_CHANNEL) &&
            rb_counter_value(&pipeline->steps_loaded) ==
                rb_counter_value(&pipeline->steps_computed));
}

rb_status rb_grid_await_sent(rb_pipeline *pipeline, int64_t shifts) {
    return rb_counter_wait(&pipeline->transfers.ended[RB_INPUT_CHANNEL], shifts);
}

/* Transfers overlap all else, so only the waiting for them counts as the exchange's time. */
static rb_status await(rb_pipeline *pipeline, rb_counter *counter, int64_t count) {
    rb_timeline_enter(pipeline->timeline, RB_PHASE_EXCHANGE);
    return rb_timeline_leave(pipeline->timeline, RB_PHASE_EXCHANGE,
                             rb_counter_wait(counter, count));
}

rb_status rb_grid_await_shift(rb_pipeline *pipeline, void **received) {
    rb_transfers *self = &pipeline->transfers;
    RB_TRY(await(pipeline, &self->arrived[RB_INPUT_CHANNEL], self->shifts_released + 1));
    *received = rb_exchange_received(&pipeline->exchange, RB_INPUT_CHANNEL, self->shifts_released);
    return RB_OK;
}

void rb_grid_release_shift(rb_pipeline *pipeline) {
    rb_transfers *self = &pipeline->transfers;
    rb_exchange_give_back(&pipeline->exchange, RB_INPUT_CHANNEL, self->shifts_released);
    self->shifts_released++;
    rb_pipeline_wake(pipeline);
}

rb_status rb_grid_await_sums(rb_pipeline *pipeline) {
    rb_reduction_request *request = &pipeline->transfers.reduction;
    request->is_awaited = true;
    rb_status status = await(pipeline, &request->done, rb_counter_value(&request->begun));
    request->is_awaited = false;
    return status;
}

rb_status rb_grid_start_adding(rb_pipeline *pipeline, rb_layer_sum sum) {
    rb_reduction_request *request = &pipeline->transfers.reduction;
    RB_TRY(rb_grid_await_sums(pipeline));
    request->asked = sum;
    rb_counter_step(&request->begun);
    return RB_OK;
}

rb_status rb_grid_add_now(rb_pipeline *pipeline, rb_layer_sum sum) {
    if (!rb_plan_sums_across_ranks(pipeline->plan)) return RB_OK;
    RB_TRY(rb_grid_start_adding(pipeline, sum));
    return rb_grid_await_sums(pipeline);
}
