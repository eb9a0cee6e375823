/* When a join is partitioned, and what that costs. */
#include "ops/rule/partition.h"

#include "io/store/runs.h"
#include "plan/planner.h"

/* Measured on one core, with scratch files in the page cache. */
#define SORT_SECONDS_PER_RECORD 350e-9
#define SORT_SECONDS_PER_BYTE 4e-9

/* Larger batches save no time. Five of them lie on the host, and one on the device. */
#define MOST_BATCH_BYTES (32 * RB_MIB)
enum { BATCHES_IN_BUDGET = 12 };

/* Streaming needs no disk, and saves its work from the start. */
#define LEAST_GAIN 1.5

static int64_t largest_batch(const rb_plan *plan) {
    return rb_min(rb_plan_budget(plan) / BATCHES_IN_BUDGET, MOST_BATCH_BYTES) /
           rb_partner_bytes(plan->job);
}

static double record_seconds(const rb_job *job) {
    return SORT_SECONDS_PER_RECORD + SORT_SECONDS_PER_BYTE * (double)rb_partner_bytes(job);
}

/* For a stripe to meet one batch, apart from the pairs that are tested. */
static double batch_seconds(const rb_plan *plan) {
    const rb_rates *rates = &plan->resources.rates;
    return rb_rule_lookup_seconds(rates, plan->tile) +
           (double)(plan->tile.cols * rb_partner_bytes(plan->job)) / rates->link;
}

/* Beyond this many, copying a row costs more than showing it to every stripe. */
int64_t rb_partition_most_copies(const rb_plan *plan) {
    double showing = (double)plan->rounds * batch_seconds(plan) / (double)plan->tile.cols;
    return rb_clamp((int64_t)(showing / record_seconds(plan->job)), 1, plan->tile.cols);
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

/* Both plans test the same pairs, so those are left out. */
static bool pays(const rb_plan *partitioned, const rb_plan *streamed) {
    double tiles = (double)streamed->rounds * (double)streamed->columns.parts;
    double streaming = tiles * rb_rule_lookup_seconds(&streamed->resources.rates, streamed->tile) +
                       streamed->estimate.read + streamed->estimate.exchange;
    double partitioning = sorting_seconds(partitioned) + partitioned->estimate.read +
                          (double)partitioned->rounds * lookup_seconds_of_stripe(partitioned);
    return LEAST_GAIN * partitioning < streaming;
}

/* Stripes are at most as tall as a batch, since each batch looks all of a stripe's rows up. */
static void consider_batch(rb_plan plan, int64_t batch, rb_best_plan *best) {
    int64_t rows = rb_ceil_div(plan.job->rows.count, rb_plan_stripes_at_once(&plan));
    plan.holds[RB_A] = RB_HOLD_STRIPE;
    plan.holds[RB_B] = RB_HOLD_NONE;
    plan.own_passes[RB_A] = 1; /* for its keys */
    plan.own_passes[RB_B] = plan.ranks;
    for (plan.rounds = 1; plan.rounds; plan.rounds = rb_next_part_count(plan.rounds, rows, 1)) {
        rb_plan_cut(&plan, 1);
        plan.tile.cols = batch;
        plan.own_seconds = sorting_seconds(&plan);
        if (plan.tile.rows <= batch && rb_plan_fits(&plan, cost_of_stripe(&plan)))
            rb_plan_consider(plan, best);
    }
}

void rb_partition_if_it_pays(rb_plan *plan) {
    if (!rb_rule_has_key(rb_rule_of(plan->job)) || plan->holds[RB_B] != RB_HOLD_PANEL) return;
    rb_best_plan best = {0};
    for (int64_t batch = largest_batch(plan); !best.found && batch > RB_FAN_IN; batch /= 2)
        consider_batch(*plan, batch, &best);
    if (best.found && pays(&best.plan, plan)) *plan = best.plan;
}
