/* What follows from a plan. planner.c chooses one. */
#include "engine/plan.h"

const char *rb_split_name(rb_split split) {
    static const char *const names[] = {"auto", "rows", "inner"};
    return names[split];
}

rb_span rb_plan_input_rows(const rb_plan *plan, rb_input input) {
    if (input == RB_A) return plan->job->rows;
    return (rb_span){0, input == RB_B ? plan->job->n : 1};
}

rb_shape rb_plan_window(const rb_plan *plan, rb_input input) {
    const int64_t tile_rows[RB_INPUTS] = {plan->tile.rows, plan->tile.cols, 1};
    int64_t all_depth = rb_grid_part(plan->depths, 0).count;
    switch (plan->holds[input]) {
    case RB_HOLD_PANEL: return (rb_shape){tile_rows[input], plan->tile.depth};
    case RB_HOLD_STRIPE: return (rb_shape){tile_rows[input], all_depth};
    case RB_HOLD_ALL: return (rb_shape){rb_plan_input_rows(plan, input).count, all_depth};
    default: return (rb_shape){0, 0};
    }
}

int rb_plan_window_slots(const rb_plan *plan, rb_input input) {
    rb_hold hold = plan->holds[input];
    /* The second slot fills while the first is in use. */
    if (hold == RB_HOLD_PANEL && input == RB_A && plan->job->symmetric && plan->stripes.parts == 1)
        return 0; /* the only tile is on the diagonal, where A is B */
    return hold == RB_HOLD_PANEL || (hold == RB_HOLD_STRIPE && plan->rounds > 1) ? 2 : 1;
}

/* Rows of an input that are loaded in one round, summed over its stripes and counting repeats. */
static int64_t panel_rows_loaded(const rb_plan *plan, rb_input input, int64_t round) {
    int64_t at_once = rb_plan_stripes_at_once(plan), tiles = rb_plan_tiles_in_round(plan, round);
    if (input == RB_WEIGHTS) return tiles;
    if (input == RB_B) return rb_end(rb_grid_part(plan->columns, tiles - 1));
    int64_t rows = rb_end(rb_grid_part(plan->stripes, (round + 1) * at_once - 1)) -
                   rb_grid_part(plan->stripes, round * at_once).first;
    return rows * (tiles - plan->job->symmetric); /* on the diagonal, A is B */
}

static int64_t bytes_read(const rb_plan *plan, rb_input input) {
    if (plan->holds[input] == RB_HOLD_NONE || plan->rounds == 0) return 0;
    int64_t rows = rb_plan_input_rows(plan, input).count;
    if (plan->holds[input] == RB_HOLD_PANEL) {
        rows = 0;
        for (int64_t round = 0; round < plan->rounds; round++)
            rows += panel_rows_loaded(plan, input, round) * rb_plan_loads_per_tile(plan);
    }
    return rows * plan->job->k * rb_job_item_bytes(plan->job, input);
}

static int64_t cells_in_tiles(const rb_plan *plan) {
    if (!plan->job->symmetric) return plan->job->rows.count * plan->job->n;
    int64_t cells = 0;
    for (int64_t round = 0; round < plan->rounds; round++) {
        rb_span stripe = rb_grid_part(plan->stripes, round);
        cells += stripe.count * rb_end(stripe);
    }
    return cells;
}

rb_traffic rb_plan_traffic(const rb_plan *plan) {
    const rb_job *job = plan->job;
    int64_t cells = job->rows.count * job->n, item_bytes = rb_type_size(job->recipe.result_type);
    rb_traffic traffic = {.written = cells * item_bytes};
    for (rb_input input = 0; input < RB_INPUTS; input++) {
        int64_t bytes = bytes_read(plan, input);
        traffic.read += bytes;
        if (rb_plan_shares(plan, input)) traffic.sent += bytes * (plan->ranks - 1);
    }
    if (job->init.source) traffic.read += cells * rb_type_size(job->init.source->type);
    if (plan->split == RB_SPLIT_INNER)
        traffic.sent += cells_in_tiles(plan) * item_bytes * (plan->ranks - 1);
    return traffic;
}

rb_rank_share rb_plan_share(const rb_plan *plan, int rank) {
    int64_t at_once = rb_plan_stripes_at_once(plan);
    rb_rank_share share = {.depth = rb_grid_part(plan->depths, rank % plan->depths.parts)};
    for (int64_t round = 0; round < plan->rounds; round++) {
        int64_t rows = rb_grid_part(plan->stripes, round * at_once + rank % at_once).count;
        double cols = (double)plan->job->n;
        if (plan->job->symmetric) /* all the columns before the round's own, and half of those */
            cols = (double)(rb_grid_part(plan->stripes, round * at_once).first +
                            rb_end(rb_grid_part(plan->stripes, (round + 1) * at_once - 1))) /
                   2;
        share.rows += rows;
        share.entries += (double)rows * cols;
    }
    return share;
}
