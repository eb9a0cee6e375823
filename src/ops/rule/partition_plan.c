/* When a join is partitioned, and what that costs. */
#include "ops/rule/partition.h"

#include "io/store/runs.h"
#include "plan/planner.h"

/* Measured on one core, with scratch files in the page cache. */
#define SORT_SECONDS_PER_RECORD 350e-9
#define SORT_SECONDS_PER_BYTE 4e-9

/* Larger batches save no time. A plan has five batches on the host, and one on the device. */
#define MOST_BATCH_BYTES (32 * RB_MIB)
enum { BATCHES_IN_BUDGET = 12 };

/* Partitioning must be this many times as fast as streaming, which needs no scratch files and can
 * write checkpoints from the start. */
#define LEAST_GAIN 1.5

/* Where partitioning does not fit, streaming is refused if it would take both this many seconds and
 * this many times as long as sorting. Its time grows with the square of the rows. */
#define MOST_STREAMING_SECONDS 10.0
#define MOST_STREAMING_LOSS 10.0

static int64_t largest_batch(const rb_plan *plan) {
    return rb_min(rb_plan_budget(plan) / BATCHES_IN_BUDGET, MOST_BATCH_BYTES) /
           rb_partner_bytes(plan->job);
}

static double record_seconds(const rb_job *job) {
    return SORT_SECONDS_PER_RECORD + SORT_SECONDS_PER_BYTE * (double)rb_partner_bytes(job);
}

/* The time to join a stripe with one batch, without the tests of pairs. */
static double batch_seconds(const rb_plan *plan) {
    const rb_rates *rates = &plan->resources.rates;
    return rb_rule_lookup_seconds(rates, plan->tile) +
           (double)(plan->tile.cols * rb_partner_bytes(plan->job)) / rates->link;
}

/* Beyond this many copies, sorting them costs more than joining the row with every stripe. */
int64_t rb_partition_most_copies(const rb_plan *plan) {
    double joining = (double)plan->rounds * batch_seconds(plan) / (double)plan->tile.cols;
    return rb_clamp((int64_t)(joining / record_seconds(plan->job)), 1, plan->tile.cols);
}

/* Where the sample saw no equal keys, a row is taken to have one partner. */
static double pairs_of_stripe(const rb_plan *plan) {
    const rb_job *job = plan->job;
    return (double)plan->tile.rows *
           fmax(1, rb_keys_of(&job->params).equal_share * (double)job->cols.count);
}

static double partners_of_stripe(const rb_plan *plan) {
    return fmin(pairs_of_stripe(plan), (double)plan->job->cols.count);
}

static double lookup_seconds_of_stripe(const rb_plan *plan) {
    return ceil(partners_of_stripe(plan) / (double)plan->tile.cols) * batch_seconds(plan);
}

static rb_tile_cost cost_of_stripe(const rb_plan *plan) {
    const rb_kernel_params *params = &plan->job->params;
    const rb_rates *rates = &plan->resources.rates;
    rb_tile_cost cost = rb_kernel_rule.cost(params, plan->resources.backend, rates, plan->tile);
    cost.library_bytes = rb_partition_library_bytes(plan);

    double pace = rb_rule_pairs_per_second(params, rates);
    cost.seconds = lookup_seconds_of_stripe(plan) + pairs_of_stripe(plan) / pace;
    cost.worst_seconds = (double)plan->tile.rows * (double)rb_keys_of(params).longest_group / pace;
    cost.b_seconds = 0;
    return cost;
}

static double sorting_seconds(const rb_plan *plan) {
    double of_stripe = (double)plan->tile.rows + partners_of_stripe(plan);
    return ((double)plan->job->cols.count + (double)plan->rounds * of_stripe) *
           record_seconds(plan->job);
}

/* The next two estimates leave out the tests of pairs, which are the same in both plans. */
static double streaming_seconds(const rb_plan *plan) {
    double tiles = (double)plan->rounds * (double)plan->columns.parts;
    return tiles * rb_rule_lookup_seconds(&plan->resources.rates, plan->tile) +
           plan->estimate.read + plan->estimate.exchange;
}

static double partitioning_seconds(const rb_plan *plan) {
    return sorting_seconds(plan) + plan->estimate.read +
           (double)plan->rounds * lookup_seconds_of_stripe(plan);
}

static bool is_too_slow(const rb_plan *streamed) {
    const rb_job *job = streamed->job;
    int64_t records = job->cols.count + job->rows.count / streamed->ranks;
    return streaming_seconds(streamed) >
           fmax(MOST_STREAMING_SECONDS,
                MOST_STREAMING_LOSS * (double)records * record_seconds(job));
}

/* Stripes are at most as tall as a batch, since each batch looks all of a stripe's rows up. */
static void consider_batch(rb_plan plan, int64_t batch, rb_best_plan *best) {
    int64_t rows = rb_ceil_div(plan.job->rows.count, plan.grid.rows);
    int64_t least_rows = rb_min(rows, rb_partition_least_rows(plan.job, RB_A));
    plan.holds[RB_A] = RB_HOLD_STRIPE;
    plan.holds[RB_B] = RB_HOLD_NONE;
    plan.own_passes[RB_A] = 1; /* for its keys */
    plan.own_passes[RB_B] = plan.grid.rows;
    for (plan.rounds = 1; plan.rounds; plan.rounds = rb_next_part_count(plan.rounds, rows, 1)) {
        rb_plan_set_tiles(&plan, 1);
        if (plan.tile.rows < least_rows) return;
        plan.tile.cols = batch;
        plan.own_seconds = sorting_seconds(&plan);
        if (plan.tile.rows <= batch && rb_plan_fits(&plan, cost_of_stripe(&plan)))
            rb_plan_consider(plan, best);
    }
}

bool rb_partition_replan(rb_plan *plan) {
    if (!rb_rule_has_key(rb_rule_of(plan->job)) || plan->holds[RB_B] != RB_HOLD_PANEL ||
        plan->grid.cols > 1)
        return true;
    /* The largest batch that fits may leave room for only very short stripes, so all are compared.
     */
    rb_best_plan best = {0};
    for (int64_t batch = largest_batch(plan); batch > RB_FAN_IN; batch = batch * 3 / 4)
        consider_batch(*plan, batch, &best);
    if (!best.found) return !is_too_slow(plan);
    if (LEAST_GAIN * partitioning_seconds(&best.plan) < streaming_seconds(plan)) *plan = best.plan;
    return true;
}
