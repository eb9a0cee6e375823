/* How a job is cut up. A plan is plain data and the same on every rank, so a laptop can print and
 * test the one for 512 ranks.
 *
 * The result is cut into stripes of rows, a stripe into tiles, and the summed dimension into
 * panels. Under the rows split the ranks take one stripe each in every round. Under the inner split
 * they all work on the same tile, each on its own part of the summed dimension. */
#pragma once

#include "engine/records.h"
#include "mpi/placement.h"

typedef enum { RB_SPLIT_AUTO, RB_SPLIT_ROWS, RB_SPLIT_INNER } rb_split;

const char *rb_split_name(rb_split split);

/* How much of an input stays on the device. */
typedef enum {
    RB_HOLD_PANEL,  /* what one step needs */
    RB_HOLD_STRIPE, /* the rows of the current stripe */
    RB_HOLD_ALL,    /* everything, loaded as it is first needed */
    RB_HOLD_NONE,   /* the input is absent, or A is part of a B that is held whole */
} rb_hold;

/* The modelled seconds of one rank. */
typedef struct {
    double read, exchange, compute, write, total;
    double penalty; /* 1, or more for steps that are too long */
} rb_estimate;

typedef struct {
    const rb_job *job;
    rb_resources resources;
    int ranks;
    rb_split split;

    int64_t rounds, panels;
    rb_tiling stripes, columns; /* the same grid in a symmetric job */
    rb_tiling depths;           /* a part for each rank of an inner split; otherwise one part */
    rb_extent tile;             /* the largest */
    rb_hold holds[RB_INPUTS];

    /* 0 unless a join is partitioned, as partition.h describes. It then has one column of tiles,
     * and `tile` has the columns of one batch. A row of B is copied for at most this many stripes.
     */
    int64_t most_copies;

    int readers; /* threads */
    int64_t read_piece_bytes, write_piece_bytes;

    rb_tile_cost tile_cost;
    int64_t host_bytes, device_bytes; /* on the CPU, the first includes the second */
    rb_estimate estimate;
} rb_plan;

/* The plan that the cost model likes best among those that fit. If none fits, the message names
 * the least memory that would do. */
rb_status rb_plan_make(const rb_job *job, const rb_resources *resources, int ranks, rb_split split,
                       rb_plan *plan);

/* The lesser of a rank's two memories, for buffers that have a copy in each. */
static inline int64_t rb_plan_budget(const rb_plan *plan) {
    return rb_min(plan->resources.host_bytes, plan->resources.device_bytes);
}

static inline bool rb_plan_is_partitioned(const rb_plan *plan) {
    return plan->most_copies > 0;
}

/* Stripes in one round. */
static inline int64_t rb_plan_stripes_at_once(const rb_plan *plan) {
    return plan->split == RB_SPLIT_ROWS ? plan->ranks : 1;
}

/* The stripes of an upper triangle get shorter, so the ranks take them to and fro. */
static inline int64_t rb_plan_stripe(const rb_plan *plan, int64_t round, int rank) {
    int64_t at_once = rb_plan_stripes_at_once(plan), place = rank % at_once;
    return round * at_once +
           (rb_job_is_upper(plan->job) && round % 2 ? at_once - 1 - place : place);
}

static inline bool rb_plan_sums_across_ranks(const rb_plan *plan) {
    return plan->split == RB_SPLIT_INNER && plan->ranks > 1;
}

/* Whether the ranks of an inner split take the panels in turn, and not a stretch of them each. */
static inline bool rb_plan_deals_panels(const rb_plan *plan) {
    return rb_plan_sums_across_ranks(plan) && plan->holds[RB_A] == RB_HOLD_PANEL &&
           plan->holds[RB_B] == RB_HOLD_PANEL;
}

/* Whether, between two panels, the ranks have summed all of the depth up to some point. */
static inline bool rb_plan_can_stop_in_tile(const rb_plan *plan) {
    return !rb_plan_sums_across_ranks(plan) || rb_plan_deals_panels(plan);
}

rb_span rb_plan_panel(const rb_plan *plan, int rank, int64_t panel);

/* The columns of tiles that a round visits. A triangle starts or stops at the round's diagonal. */
rb_span rb_plan_tiles_in_round(const rb_plan *plan, int64_t round);

/* Some jobs sweep each tile's panels once to survey the rows, and once more to use them. */
static inline int rb_plan_sweeps(const rb_plan *plan) {
    const rb_kernel_params *params = &plan->job->params;
    if (plan->job->depth.first > 0) return 1; /* the survey is saved with the sums */
    return params->centred || (rb_metric_needs_stats(params->metric) && plan->panels > 1) ? 2 : 1;
}

/* Whether each stripe has a tile with its own rows as columns. */
static inline bool rb_plan_has_diagonal(const rb_plan *plan) {
    return memcmp(&plan->stripes, &plan->columns, sizeof plan->stripes) == 0;
}

/* What one parcel holds of a search's result: places in each of a stripe's lists, or pairs. */
static inline int64_t rb_plan_places_at_once(const rb_plan *plan) {
    return rb_min(plan->job->places, rb_max(plan->job->params.selection.top, 256));
}

static inline int64_t rb_plan_pairs_at_once(const rb_plan *plan) {
    int64_t record = rb_wide_record_bytes(plan->job);
    int64_t bytes = plan->tile.rows * plan->tile.cols; /* one for each pair in a tile */
    /* A join wants huge tiles, so its parcels keep to a small part of the memory. */
    if (rb_rule_has_key(&plan->job->rule)) bytes = rb_min(bytes, rb_plan_budget(plan) / 32);
    /* A row is walked again for each parcel that its pairs reach into. */
    bytes = rb_max(bytes, plan->tile.cols * (record / 4));
    return rb_ceil_div(rb_clamp(bytes, 8 * RB_KIB, 48 * RB_MIB), record);
}

/* The buffer in which a list of pairs is merged. */
static inline int64_t rb_plan_sorting_bytes(const rb_plan *plan) {
    return 4 * plan->write_piece_bytes;
}

/* How often a tile loads a panel that is not held. */
static inline int rb_plan_loads_per_tile(const rb_plan *plan) {
    return plan->panels > 1 ? rb_plan_sweeps(plan) : 1;
}

/* Whether one rank reads each piece of the input and passes it to the others. */
static inline bool rb_plan_shares(const rb_plan *plan, rb_input input) {
    return rb_plan_stripes_at_once(plan) > 1 && !rb_plan_is_partitioned(plan) &&
           (input != RB_A || plan->holds[input] == RB_HOLD_ALL);
}

/* Under a partitioned join A is read for its keys and for its stripes, and each rank reads B. */
static inline int rb_plan_partitioned_passes(const rb_plan *plan, rb_input input) {
    const int passes[RB_INPUTS] = {2, plan->ranks, 0};
    return passes[input];
}

/* The rows of an input that the largest tile needs. */
static inline int64_t rb_plan_tile_rows(const rb_plan *plan, rb_input input) {
    const int64_t rows[RB_INPUTS] = {plan->tile.rows, plan->tile.cols, 1};
    return rows[input];
}

/* The rows of an input that the whole job needs. */
rb_span rb_plan_input_rows(const rb_plan *plan, rb_input input);

/* The largest block of an input that is held, and how many such blocks are held at once. */
rb_shape rb_plan_window(const rb_plan *plan, rb_input input);
int rb_plan_window_slots(const rb_plan *plan, rb_input input);

typedef struct {
    int64_t read, sent, written;
} rb_traffic;

/* Exact byte counts, summed over the ranks. They leave out a list of pairs, and the bits that
 * pad packed genotypes. */
rb_traffic rb_plan_traffic(const rb_plan *plan);

typedef struct {
    int64_t rows; /* of the result, that the rank works on */
    rb_span depth;
    double entries; /* that it computes, each over `depth` */
} rb_rank_share;

rb_rank_share rb_plan_share(const rb_plan *plan, int rank);
