/* The sum stage, between the layers of the grid. Sums pass along a chain of the layers, a piece at
 * a time, so each rank receives them only once, all links work at once, and the order of adding is
 * fixed. */
#include "engine/stages.h"

enum { NO_RANK = -1 };

typedef struct {
    rb_pipeline *pipeline;
    rb_view line; /* all the sums */
    int from, to;
    enum { ADD, MERGE, REPLACE } action; /* what a piece that arrives does to this rank's */
} chain_link;

static rb_view piece_of(const chain_link *self, int64_t number) {
    int64_t size = rb_plan_sum_piece_bytes(self->pipeline->plan, rb_view_bytes(self->line)) /
                   rb_type_size(self->line.type);
    rb_span all = {0, self->line.cols};
    return rb_view_cols(self->line,
                        rb_overlap((rb_span){rb_min(number * size, all.count), size}, all));
}

static rb_view in_slot(rb_view piece, rb_slots slots, int64_t number) {
    piece.data = rb_slot(slots, number % slots.count);
    return piece;
}

/* Returns the count of transfers that includes this one. */
static int64_t ask_for(rb_pipeline *pipeline, rb_transfer transfer) {
    rb_transfers *self = &pipeline->transfers;
    self->sums[self->sums_asked % RB_COUNT(self->sums)] = transfer;
    int64_t asked = ++self->sums_asked;
    rb_pipeline_wake(pipeline);
    return asked;
}

static int64_t ask_to_receive(const chain_link *self, int64_t number) {
    rb_view into = in_slot(piece_of(self, number), rb_staging_of(self->pipeline)->sums, number);
    return ask_for(
        self->pipeline,
        (rb_transfer){
            .receive = {into.data, self->from == NO_RANK ? 0 : rb_view_bytes(into), self->from}});
}

static rb_status copy(const rb_pipeline *pipeline, rb_view to, rb_view from) {
    return rb_device_copy(pipeline->device, RB_STREAM_ADDING, to, from);
}

static rb_status take_in(const chain_link *self, int64_t number, void *received) {
    rb_pipeline *pipeline = self->pipeline;
    rb_view own = piece_of(self, number), arrived = own;
    arrived.data = received;
    if (self->action == REPLACE) return copy(pipeline, own, arrived);
    rb_view on_device = pipeline->device->backend->is_host
                            ? arrived
                            : in_slot(own, pipeline->buffers.device_staging.sums, number);
    if (on_device.data != arrived.data) RB_TRY(copy(pipeline, on_device, arrived));
    rb_device *device = pipeline->device;
    double seconds;
    RB_TRY(device->backend->start(device, RB_STREAM_ADDING));
    RB_TRY(device->backend->add(device, own, on_device, self->action == MERGE));
    return device->backend->finish(device, RB_STREAM_ADDING, &seconds);
}

static rb_status send_on(const chain_link *self, int64_t number) {
    rb_pipeline *pipeline = self->pipeline;
    rb_view own = piece_of(self, number), sent = own;
    bool is_in_reach = pipeline->exchange.reaches_gpu || pipeline->device->backend->is_host;
    if (!is_in_reach || rb_exchange_lends_to(&pipeline->exchange, self->to)) {
        sent = in_slot(own, pipeline->buffers.host_staging.leaving, number);
        RB_TRY(copy(pipeline, sent, own));
    }
    ask_for(pipeline, (rb_transfer){.send = {sent.data, rb_view_bytes(sent), self->to}});
    return RB_OK;
}

/* Each piece is asked for one turn early. Transfers end in order, so by the time that it has come,
 * the piece before the last has left, and its buffer is free. */
static rb_status pass_along(chain_link self) {
    rb_pipeline *pipeline = self.pipeline;
    self.line = rb_view_dense(self.line.data, self.line.type, 1, self.line.rows * self.line.cols);
    rb_counter *ended = &pipeline->transfers.ended[RB_SUM_CHANNEL];
    int64_t next = ask_to_receive(&self, 0);
    for (int64_t number = 0; piece_of(&self, number).cols > 0; number++) {
        int64_t awaited = next;
        next = ask_to_receive(&self, number + 1);
        RB_TRY(rb_counter_wait(ended, awaited));
        void *received = rb_exchange_received(&pipeline->exchange, RB_SUM_CHANNEL, awaited - 1);
        if (self.from != NO_RANK) RB_TRY(take_in(&self, number, received));
        rb_exchange_give_back(&pipeline->exchange, RB_SUM_CHANNEL, awaited - 1);
        if (self.to != NO_RANK) RB_TRY(send_on(&self, number));
    }
    return rb_counter_wait(ended, pipeline->transfers.sums_asked);
}

/* The chain goes round the layers, and ends at `last`. */
static chain_link link_towards(rb_pipeline *pipeline, rb_view sums, int last) {
    rb_team team = rb_plan_summing_team(pipeline->plan, pipeline->world->rank);
    int before = rb_team_rank(team, team.own - 1);
    return (chain_link){pipeline, sums, before == last ? NO_RANK : before,
                        pipeline->world->rank == last ? NO_RANK : rb_team_rank(team, team.own + 1),
                        ADD};
}

static rb_status merge(rb_pipeline *pipeline, rb_view sums) {
    rb_team team = rb_plan_summing_team(pipeline->plan, pipeline->world->rank);
    chain_link there = link_towards(pipeline, sums, team.first);
    there.action = MERGE;
    RB_TRY(pass_along(there));
    chain_link back = {pipeline, sums, .from = there.to, .to = there.from, REPLACE};
    return pass_along(back);
}

/* It ends when the compute stage cancels the counter. */
rb_status rb_stage_sum(rb_pipeline *pipeline, int number) {
    (void)number;
    rb_reduction_request *request = &pipeline->transfers.reduction;
    for (int64_t count = 1;; count++) {
        RB_TRY(rb_counter_wait(&request->begun, count));
        RB_TRY(request->root == RB_EVERY_RANK
                   ? merge(pipeline, request->sums)
                   : pass_along(link_towards(pipeline, request->sums, request->root)));
        rb_counter_step(&request->done);
    }
}
