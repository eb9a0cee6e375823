/* Keeps only the number of the selected pairs, as the tally's total. */
#include "sinks/row_counts.h"

#include "base/clock.h"
#include "base/random.h"
#include "engine/services.h"
#include "verify/lists.h"

typedef struct {
    rb_row_counts counts;
    rb_span stripe;
} counter;

static rb_result datasets(const rb_job *job, int64_t records) {
    (void)job, (void)records;
    return (rb_result){0};
}

static rb_sink_cost cost(const rb_job *job) {
    (void)job;
    return (rb_sink_cost){0};
}

static void *lay_out(const rb_plan *plan, rb_arenas *from, rb_slots *outgoing) {
    *outgoing = rb_arena_slots(&from->device, 1, 0);
    counter self = {rb_row_counts_lay_out(plan, from)};
    return rb_arena_copy(&from->host, &self, sizeof self);
}

static rb_status open_tile(rb_pipeline *pipeline, const rb_step *step, rb_tile *tile) {
    (void)tile;
    counter *self = pipeline->sink_state;
    self->stripe = step->stripe;
    if (!rb_step_opens_stripe(step) || step->stripe.count == 0) return RB_OK;
    RB_TRY(rb_start_work(pipeline));
    RB_TRY(rb_row_counts_clear(pipeline->device, self->counts, step->stripe.count));
    return rb_finish_work(pipeline);
}

static rb_status take(rb_pipeline *pipeline, const rb_candidates *candidates) {
    const counter *self = pipeline->sink_state;
    return rb_row_counts_add(pipeline->device, self->counts, self->stripe.first, candidates);
}

static rb_status add_stripe(rb_pipeline *pipeline, int64_t *total) {
    const counter *self = pipeline->sink_state;
    RB_TRY(rb_start_work(pipeline));
    RB_TRY(rb_row_counts_fetch(pipeline->device, self->counts, self->stripe.count));
    for (int64_t row = 0; row < self->stripe.count; row++) *total += self->counts.on_host[row];
    return rb_finish_work(pipeline);
}

/* Also keeps the counts of a few rows for --verify, drawn evenly from all of this rank's. */
static rb_status close_tile(rb_pipeline *pipeline, const rb_step *step, rb_tile_values tile) {
    (void)tile;
    const counter *self = pipeline->sink_state;
    rb_row_sample *sample = &pipeline->tally.sample;
    if (!step->in_last_tile || step->stripe.count == 0) return RB_OK;
    RB_TRY(add_stripe(pipeline, &pipeline->tally.total));
    if (!rb_job_has_whole_rows(pipeline->job)) return RB_OK;
    int parts = pipeline->plan->grid.cols; /* whose ranks must all draw the same rows */
    uint64_t key = parts > 1 ? (uint64_t)step->stripe.first : (uint64_t)(rb_now() * 1e9);
    sample->rows_seen += step->stripe.count;
    for (int at = 0; at < RB_SAMPLED_ROWS; at++) {
        int64_t row = (int64_t)(rb_random(key, at) % sample->rows_seen);
        if (row >= step->stripe.count) continue;
        sample->rows[at] = step->stripe.first + row;
        sample->totals[at] = self->counts.on_host[row];
        sample->parts[at] = parts;
    }
    return RB_OK;
}

static rb_status save(rb_pipeline *pipeline, const rb_step *step, rb_checkpoint *checkpoint) {
    return rb_stripe_is_open(step, checkpoint) ? add_stripe(pipeline, &checkpoint->total) : RB_OK;
}

const rb_sink rb_sink_count = {
    .traits = RB_TAKES_RADIUS | RB_TAKES_RULE | RB_NEEDS_PAIRS | RB_PAIRS_ONCE,
    .datasets = datasets,
    .cost = cost,
    .lay_out = lay_out,
    .open_tile = open_tile,
    .take = take,
    .close_tile = close_tile,
    .save = save,
    .verify = rb_check_lists,
};
