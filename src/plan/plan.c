/* Quantities derived from a plan. planner.c chooses the plan. */
#include "plan/plan.h"

const char *rb_split_name(rb_split split) {
    static const char *const names[] = {"auto", "rows", "inner"};
    return names[split];
}

rb_span rb_plan_panel(const rb_plan *plan, int rank, int64_t panel) {
    rb_tiling depths = plan->depths;
    if (rb_plan_deals_panels(plan))
        return rb_tiling_part((rb_tiling){depths.whole, depths.grain, depths.parts * plan->panels},
                              panel * depths.parts + rank);
    return rb_tiling_part(
        (rb_tiling){rb_tiling_part(depths, rank % depths.parts), depths.grain, plan->panels},
        panel);
}

rb_span rb_plan_tiles_in_round(const rb_plan *plan, int64_t round) {
    int64_t at_once = rb_plan_stripes_at_once(plan), low = 0, parts = plan->columns.parts;
    if (rb_job_is_symmetric(plan->job)) return (rb_span){0, (round + 1) * at_once};
    int64_t top = rb_tiling_part(plan->stripes, round * at_once).first;
    for (int64_t high = rb_job_is_upper(plan->job) ? parts - 1 : 0; low < high;) {
        int64_t middle = (low + high) / 2;
        if (rb_end(rb_tiling_part(plan->columns, middle)) > top)
            high = middle;
        else
            low = middle + 1;
    }
    return (rb_span){low, parts - low};
}

rb_span rb_plan_input_rows(const rb_plan *plan, rb_input input) {
    if (input == RB_A) return plan->job->rows;
    return input == RB_B ? plan->job->cols : (rb_span){0, 1};
}

rb_shape rb_plan_window(const rb_plan *plan, rb_input input) {
    if (plan->holds[input] == RB_HOLD_NONE) return (rb_shape){0, 0};
    int64_t width = rb_job_width(plan->job, input);
    int64_t all_depth = rb_min(rb_tiling_part(plan->depths, 0).count, width);
    switch (plan->holds[input]) {
    case RB_HOLD_PANEL:
        return (rb_shape){rb_plan_tile_rows(plan, input), rb_min(plan->tile.depth, width)};
    case RB_HOLD_STRIPE: return (rb_shape){rb_plan_tile_rows(plan, input), all_depth};
    default: return (rb_shape){rb_plan_input_rows(plan, input).count, all_depth};
    }
}

int rb_plan_window_slots(const rb_plan *plan, rb_input input) {
    rb_hold hold = plan->holds[input];

    /* The second slot fills while the first is in use. */
    if (hold == RB_HOLD_PANEL && input == RB_A && rb_job_is_symmetric(plan->job) &&
        plan->stripes.parts == 1)
        return 0; /* the only tile is on the diagonal, where A is B */
    return hold == RB_HOLD_PANEL || (hold == RB_HOLD_STRIPE && plan->rounds > 1) ? 2 : 1;
}

/* Rows of an input that one round of a triangle loads, counting repeats. */
static int64_t panel_rows_loaded(const rb_plan *plan, rb_input input, int64_t round) {
    int64_t at_once = rb_plan_stripes_at_once(plan);
    rb_span tiles = rb_plan_tiles_in_round(plan, round);
    if (input == RB_WEIGHTS) return tiles.count;
    if (input == RB_B)
        return rb_end(rb_tiling_part(plan->columns, rb_end(tiles) - 1)) -
               rb_tiling_part(plan->columns, tiles.first).first;
    int64_t rows = rb_end(rb_tiling_part(plan->stripes, (round + 1) * at_once - 1)) -
                   rb_tiling_part(plan->stripes, round * at_once).first;
    return rows * (tiles.count - rb_job_is_symmetric(plan->job)); /* on the diagonal, A is B */
}

/* Returns a double, which is exact for any job that can finish and cannot overflow. */
static double bytes_read(const rb_plan *plan, rb_input input) {
    if (!plan->job->inputs[input].source || plan->rounds == 0) return 0;
    double all = (double)rb_plan_input_rows(plan, input).count;
    double rows = plan->holds[input] == RB_HOLD_NONE ? 0 : all;
    if (plan->holds[input] == RB_HOLD_PANEL &&
        (rb_job_is_symmetric(plan->job) || rb_job_is_upper(plan->job))) {
        rows = 0;
        for (int64_t round = 0; round < plan->rounds; round++)
            rows += (double)panel_rows_loaded(plan, input, round);
    } else if (plan->holds[input] == RB_HOLD_PANEL) {
        if (input != RB_A) rows *= (double)plan->rounds;
        if (input != RB_B) rows *= (double)plan->columns.parts;
    }
    if (plan->holds[input] == RB_HOLD_PANEL) rows *= rb_plan_loads_per_tile(plan);
    int64_t depth = rb_job_width(plan->job, input) - plan->job->depth.first;
    rows += all * plan->own_passes[input];
    return rows * (double)depth * rb_job_stored_bytes(plan->job, input);
}

static int64_t whole_bytes(double bytes) {
    return bytes < 0x1p63 ? (int64_t)bytes : INT64_MAX;
}

static int64_t cells_in_tiles(const rb_plan *plan) {
    if (!rb_job_is_symmetric(plan->job)) return plan->job->rows.count * plan->job->cols.count;
    int64_t cells = 0;
    for (int64_t round = 0; round < plan->rounds; round++) {
        rb_span stripe = rb_tiling_part(plan->stripes, round);
        cells += stripe.count * (rb_end(stripe) - plan->job->cols.first);
    }
    return cells;
}

rb_traffic rb_plan_traffic(const rb_plan *plan) {
    const rb_job *job = plan->job;
    int64_t item_bytes = rb_type_size(job->params.result_type) + job->more_sum_bytes;
    int64_t init_bytes = job->init.source ? rb_type_size(job->init.source->type) : 0;
    double read = (double)(init_bytes * job->rows.count * job->cols.count *
                           (job->domain == RB_MIRRORED ? 2 : 1));
    double shared = plan->split == RB_SPLIT_INNER ? (double)(cells_in_tiles(plan) * item_bytes) : 0;
    for (rb_input input = 0; input < RB_INPUTS; input++) {
        double bytes = bytes_read(plan, input);
        read += bytes;
        if (rb_plan_shares(plan, input)) shared += bytes;
    }
    return (rb_traffic){whole_bytes(read), whole_bytes(shared * (plan->ranks - 1)),
                        rb_sink_cost_of(job).bytes};
}

rb_rank_share rb_plan_share(const rb_plan *plan, int rank) {
    int64_t at_once = rb_plan_stripes_at_once(plan);
    rb_rank_share share = {.depth = rb_tiling_part(plan->depths, rank % plan->depths.parts)};
    if (plan->rounds == 0) return share;
    share.rows = rb_tiling_every(plan->stripes, rank % at_once, at_once);
    share.entries = (double)share.rows * (double)plan->job->cols.count;
    if (!rb_job_is_symmetric(plan->job) && !rb_job_is_upper(plan->job)) return share;
    share = (rb_rank_share){.depth = share.depth};
    for (int64_t first = 0; first < plan->stripes.parts; first += at_once) {
        rb_span own = rb_tiling_part(plan->stripes, rb_plan_stripe(plan, first / at_once, rank));
        share.rows += own.count;
        /* All the columns before the round's own, and half of those. */
        int64_t twice_cols = rb_tiling_part(plan->stripes, first).first +
                             rb_end(rb_tiling_part(plan->stripes, first + at_once - 1)) -
                             2 * plan->job->cols.first;
        share.entries += rb_job_is_symmetric(plan->job) ? (double)own.count * (double)twice_cols / 2
                                                        : rb_job_entries(plan->job, own);
    }
    return share;
}
