/* How a job is partitioned. A plan is plain data and the same on every rank, so a laptop can print
 * and test the one for 512 ranks.
 *
 * The result is divided into stripes of rows, a stripe into tiles, and the summed dimension into
 * panels. Under the rows split the ranks take one stripe each in every round. Under the inner split
 * they all work on the same tile, each on its own part of the summed dimension. */
#pragma once

#include "job/operation.h"
#include "job/sink.h"
#include "mpi/placement.h"

typedef enum { RB_SPLIT_AUTO, RB_SPLIT_ROWS, RB_SPLIT_INNER } rb_split;

const char *rb_split_name(rb_split split);

/* How much of an input stays on the device. */
typedef enum {
    RB_HOLD_PANEL,  /* what one step needs */
    RB_HOLD_STRIPE, /* the rows of the current stripe */
    RB_HOLD_ALL,    /* everything, loaded as it is first needed */
    RB_HOLD_NONE,   /* it is absent, the operation fetches it, or A is part of a B that is held */
} rb_hold;

/* The modelled seconds of one rank. */
typedef struct {
    double read, exchange, compute, write, total;
    double penalty; /* 1, or more for steps that are too long */
} rb_estimate;

struct rb_plan {
    const rb_job *job;
    rb_resources resources;
    int ranks;
    rb_split split;

    int64_t rounds, panels;
    rb_tiling stripes, columns; /* the same in a symmetric job */
    rb_tiling depths;           /* a part for each rank of an inner split; otherwise one part */
    rb_extent tile;             /* the largest */
    rb_hold holds[RB_INPUTS];

    /* Work that an operation does outside the pipeline, set by its `replan` hook. */
    int own_passes[RB_INPUTS]; /* passes over each input, by all ranks together */
    double own_seconds;        /* on each rank, before its first step */

    int readers; /* threads */
    int64_t read_piece_bytes, write_piece_bytes;

    rb_tile_cost tile_cost;
    int64_t host_bytes, device_bytes; /* on the CPU, the first includes the second */
    rb_estimate estimate;
};

/* The smaller of a rank's host and device memory, for buffers that have a copy in each. */
static inline int64_t rb_plan_budget(const rb_plan *plan) {
    return rb_min(plan->resources.host_bytes, plan->resources.device_bytes);
}

/* Stripes in one round. */
static inline int64_t rb_plan_stripes_at_once(const rb_plan *plan) {
    return plan->split == RB_SPLIT_ROWS ? plan->ranks : 1;
}

/* The stripe that a rank takes in a round. The stripes of an upper triangle get shorter, so odd
 * rounds deal them in reverse, to balance the load. */
static inline int64_t rb_plan_stripe(const rb_plan *plan, int64_t round, int rank) {
    int64_t at_once = rb_plan_stripes_at_once(plan), place = rank % at_once;
    return round * at_once +
           (rb_job_is_upper(plan->job) && round % 2 ? at_once - 1 - place : place);
}

static inline bool rb_plan_sums_across_ranks(const rb_plan *plan) {
    return plan->split == RB_SPLIT_INNER && plan->ranks > 1;
}

/* Whether an inner split deals the panels round-robin, and not as one range for each rank. */
static inline bool rb_plan_deals_panels(const rb_plan *plan) {
    return rb_plan_sums_across_ranks(plan) && plan->holds[RB_A] == RB_HOLD_PANEL &&
           plan->holds[RB_B] == RB_HOLD_PANEL;
}

/* Whether a checkpoint can fall between two panels of a tile. The ranks' partial sums must then
 * cover one unbroken range of the summed dimension. */
static inline bool rb_plan_can_stop_in_tile(const rb_plan *plan) {
    return !rb_plan_sums_across_ranks(plan) || rb_plan_deals_panels(plan);
}

rb_span rb_plan_panel(const rb_plan *plan, int rank, int64_t panel);

/* The columns of tiles that a round visits. A triangle starts or stops at the round's diagonal. */
rb_span rb_plan_tiles_in_round(const rb_plan *plan, int64_t round);

/* The passes over each tile's panels: 2 if a first pass finds row statistics. */
static inline int rb_plan_sweeps(const rb_plan *plan) {
    rb_first_pass pass = plan->job->first_pass;
    if (plan->job->depth.first > 0) return 1; /* a resumed tile has saved row statistics */
    return pass == RB_FIRST_PASS || (pass == RB_FIRST_PASS_IF_PANELS && plan->panels > 1) ? 2 : 1;
}

/* Whether each stripe has a tile with its own rows as columns. */
static inline bool rb_plan_has_diagonal(const rb_plan *plan) {
    return memcmp(&plan->stripes, &plan->columns, sizeof plan->stripes) == 0;
}

/* The size of a buffer for merging saved states. */
static inline int64_t rb_plan_merging_bytes(const rb_plan *plan) {
    return 4 * plan->write_piece_bytes;
}

/* How often a tile loads a panel that is not held. */
static inline int rb_plan_loads_per_tile(const rb_plan *plan) {
    return plan->panels > 1 ? rb_plan_sweeps(plan) : 1;
}

/* Whether one rank reads each piece of the input and passes it to the others. */
static inline bool rb_plan_shares(const rb_plan *plan, rb_input input) {
    return rb_plan_stripes_at_once(plan) > 1 && plan->holds[input] != RB_HOLD_NONE &&
           (input != RB_A || plan->holds[input] == RB_HOLD_ALL);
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

/* Exact byte counts, summed over the ranks. They leave out a list whose length only the run can
 * tell, and the bits that pad a packed input. */
rb_traffic rb_plan_traffic(const rb_plan *plan);

typedef struct {
    int64_t rows; /* result rows that the rank works on */
    rb_span depth;
    double entries; /* result entries that it computes, each over `depth` */
} rb_rank_share;

rb_rank_share rb_plan_share(const rb_plan *plan, int rank);
