#include "engine/partition_plan.h"

#include "engine/partition.h"
#include "kernels/tile_rule.h"

/* Measured on one core, with scratch files in the page cache. */
#define SORT_SECONDS_PER_RECORD 350e-9
#define SORT_SECONDS_PER_BYTE 4e-9

/* Larger batches save no time. Five of them lie on the host, and one on the device. */
#define MOST_BATCH_BYTES (32 * RB_MIB)
enum { BATCHES_IN_BUDGET = 12 };

/* Streaming needs no disk, and saves its work from the start. */
#define LEAST_GAIN 1.5

int64_t rb_partition_largest_batch(const rb_plan *plan) {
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
           fmax(1, job->params.keys.equal_share * (double)job->cols.count);
}

static double partners_of_stripe(const rb_plan *plan) {
    return fmin(pairs_of_stripe(plan), (double)plan->job->cols.count);
}

static double lookup_seconds_of_stripe(const rb_plan *plan) {
    return ceil(partners_of_stripe(plan) / (double)plan->tile.cols) * batch_seconds(plan);
}

rb_tile_cost rb_partition_cost(const rb_plan *plan) {
    const rb_kernel_params *params = &plan->job->params;
    const rb_rates *rates = &plan->resources.rates;
    rb_tile_cost cost = params->kernel->cost(params, plan->resources.backend, rates, plan->tile);
    rb_arena host = {0};
    rb_partition_lay_out(plan, &host);
    cost.host_workspace_bytes = host.used;
    cost.library_bytes = rb_partition_library_bytes(plan);

    double pace = rb_rule_pairs_per_second(params, rates);
    cost.seconds = lookup_seconds_of_stripe(plan) + pairs_of_stripe(plan) / pace;
    cost.worst_seconds = (double)plan->tile.rows * (double)params->keys.longest_group / pace;
    cost.b_seconds = 0;
    return cost;
}

double rb_partition_sorting_seconds(const rb_plan *plan) {
    double of_stripe = (double)plan->tile.rows + partners_of_stripe(plan);
    return ((double)plan->job->cols.count + (double)plan->rounds * of_stripe) *
           record_seconds(plan->job);
}

/* Both plans test the same pairs, so those are left out. */
bool rb_partition_pays(const rb_plan *partitioned, const rb_plan *streamed) {
    double tiles = (double)streamed->rounds * (double)streamed->columns.parts;
    double streaming = tiles * rb_rule_lookup_seconds(&streamed->resources.rates, streamed->tile) +
                       streamed->estimate.read + streamed->estimate.exchange;
    double partitioning = rb_partition_sorting_seconds(partitioned) + partitioned->estimate.read +
                          (double)partitioned->rounds * lookup_seconds_of_stripe(partitioned);
    return LEAST_GAIN * partitioning < streaming;
}
