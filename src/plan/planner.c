#include "plan/planner.h"

#include "mpi/exchange.h"
#include "plan/buffers.h"
#include "plan/cost_model.h"
#include "plan/grid_choice.h"

/* As `passes`: the columns are divided in the same way as the rows. */
enum { LIKE_STRIPES = 0 };

/* Where memory is tight, transfers get one buffer and lend none. */
static void choose_pieces(rb_plan *plan, bool is_tight) {
    const rb_job *job = plan->job;
    int64_t budget = rb_plan_budget(plan);

    /* Pieces that are only lent cost little to pass on, but every rank of the host pins them. */
    bool is_shared = rb_grid_size(plan->grid) > 1;
    int64_t neighbours = is_shared ? rb_max(1, plan->resources.ranks_per_host) : 1;
    bool is_copied = is_shared && (neighbours < plan->ranks || plan->resources.suits_nccl);
    int64_t share = budget / RB_PIECES_IN_BUDGET / rb_ceil_div(neighbours, 4);
    int64_t piece = rb_clamp(rb_round_down(share, RB_LEAST_PIECE_BYTES), RB_LEAST_PIECE_BYTES,
                             is_copied ? RB_SHARED_PIECE_BYTES : RB_PIECE_BYTES);
    int64_t result_item = rb_type_size(job->params.result_type);
    rb_sink_cost sink = rb_sink_cost_of(job);
    int64_t result_bytes = sink.bytes;
    if (sink.record_bytes > 0) /* as if one pair in a dozen were listed */
        result_bytes = (int64_t)fmin(2 * rb_job_entries(job, job->rows), 0x1p40);
    int64_t input_bytes = 0, chunk_bytes = 0, scratch_bytes = 0,
            most_readers = RB_MOST_COPYING_READERS;
    for (rb_input input = 0; input < RB_INPUTS; input++) {
        const rb_source *source = job->inputs[input].source;
        if (!source || plan->in_place[input]) continue;
        int64_t item = rb_type_size(source->type);
        input_bytes += source->shape.rows * source->shape.cols * item;
        chunk_bytes = rb_max(chunk_bytes, source->chunk.rows * source->chunk.cols * item);
        scratch_bytes = rb_max(scratch_bytes, source->scratch_bytes);
        if (source->compressed) most_readers = RB_MOST_READERS;
    }
    /* Pinning memory takes time, so a small job gets small pieces. */
    piece = rb_clamp(rb_max(input_bytes, result_bytes) / 8, RB_LEAST_PIECE_BYTES, piece);
    plan->read_piece_bytes = rb_max(piece, chunk_bytes);
    /* A piece holds several records, each a pair and its values in 64-bit words. */
    plan->write_piece_bytes = rb_max(piece, sink.record_bytes ? 64 * (2 + job->record_values) : 0);
    if (job->init.source) {
        rb_shape chunk = job->init.source->chunk;
        plan->write_piece_bytes = rb_max(piece, chunk.rows * chunk.cols * result_item);
    }
    plan->receive_slots =
        (int)rb_clamp(budget / 16 / plan->read_piece_bytes, 1, is_tight ? 1 : RB_MOST_TRANSFERS);
    int64_t reader_bytes = RB_READ_SLOTS * plan->read_piece_bytes;
    plan->lenders = !is_tight && neighbours * reader_bytes <= budget / 4 ? (int)neighbours : 1;
    int64_t affordable = budget / 4 / (plan->lenders * reader_bytes + scratch_bytes);
    int64_t useful = rb_ceil_div(input_bytes, plan->read_piece_bytes);
    plan->readers =
        (int)rb_clamp(rb_min(affordable, useful), 1, rb_min(plan->resources.threads, most_readers));
}

/* The largest grain for tile edges. The model takes every part to be as large as the first, so a
 * coarse grain makes it favour any shape that divides evenly, however thin. OpenBLAS needs none. */
static int64_t largest_grain(const rb_plan *plan) {
    return plan->job->is_sum && plan->resources.backend->is_host ? 16 : 256;
}

/* Boundaries fall on the file's chunks if possible, and otherwise on round numbers that suit the
 * kernels. Parts for different ranks get a finer grain, since all wait for the largest part. */
static rb_tiling tiling_of(const rb_plan *plan, rb_span whole, int64_t parts, int64_t chunk,
                           bool across_ranks) {
    int64_t size = rb_ceil_div(whole.count, parts), grain = 1;
    int64_t coarsest = across_ranks ? rb_clamp(16, size / 64, size / 16) : size / 2;
    while (grain < largest_grain(plan) && 2 * grain <= coarsest) grain *= 2;
    if (chunk <= size && grain % chunk != 0) grain = rb_round_up(grain, chunk);
    return (rb_tiling){whole, grain, parts};
}

static bool is_uneven(rb_tiling tiling) {
    return (double)rb_tiling_part(tiling, 0).count * (double)tiling.parts >
           RB_MOST_UNEVENNESS * (double)tiling.whole.count;
}

/* Parts for `ranks` ranks at a time. Decoding the edge chunks twice is cheaper than waiting for one
 * busy rank. */
static rb_tiling dealt_tiling(const rb_plan *plan, rb_span whole, int64_t turns, int ranks,
                              int64_t chunk) {
    rb_tiling tiling = tiling_of(plan, whole, turns * ranks, chunk, ranks > 1);
    return ranks > 1 && is_uneven(tiling) ? tiling_of(plan, whole, turns * ranks, 1, true) : tiling;
}

/* The chunk shape to align tiles with: 1 along an axis on which the input is never divided. */
static rb_shape chunk_to_respect(const rb_plan *plan, rb_input input) {
    if (plan->holds[input] == RB_HOLD_NONE) return (rb_shape){1, 1};
    rb_shape chunk = rb_operand_chunk(plan->job->inputs[input]);
    if (plan->holds[input] == RB_HOLD_ALL && !rb_plan_holds_columns_apart(plan, input))
        chunk.rows = 1;
    if (plan->holds[input] != RB_HOLD_PANEL && plan->grid.layers == 1) chunk.cols = 1;
    return chunk;
}

void rb_plan_set_tiles(rb_plan *plan, int64_t passes) {
    const rb_job *job = plan->job;
    rb_shape a = chunk_to_respect(plan, RB_A), b = chunk_to_respect(plan, RB_B);
    int64_t depth_parts = plan->grid.layers;
    plan->stripes = dealt_tiling(plan, job->rows, plan->rounds, plan->grid.rows, a.rows);
    plan->columns = passes == LIKE_STRIPES
                        ? plan->stripes
                        : dealt_tiling(plan, job->cols, passes, plan->grid.cols, b.rows);
    plan->depths = tiling_of(plan, job->depth, depth_parts * plan->panels, rb_max(a.cols, b.cols),
                             depth_parts > 1);
    plan->depths.parts = depth_parts;
    rb_tiling panels = {rb_tiling_part(plan->depths, 0), plan->depths.grain, plan->panels};
    plan->panels = rb_clamp(rb_ceil_div(panels.whole.count, panels.grain), 1, plan->panels);
    plan->tile =
        (rb_extent){rb_tiling_part(plan->stripes, 0).count, rb_tiling_part(plan->columns, 0).count,
                    rb_tiling_part(panels, 0).count};
    if (job->band) plan->tile.cols = rb_min(plan->tile.cols, rb_plan_band_width(plan));
}

static bool kernels_take(const rb_plan *plan) {
    for (rb_input input = 0; input < RB_INPUTS; input++) {
        rb_shape window = rb_plan_window(plan, input);
        int64_t line = plan->job->inputs[input].transposed && !rb_job_is_packed(plan->job, input)
                           ? window.rows
                           : window.cols;
        if (line * rb_job_item_bytes(plan->job, input) > INT32_MAX) return false;
    }
    if (plan->job->row_use == RB_NEEDS_WHOLE_ROWS && plan->panels > 1) return false;
    return plan->tile.rows <= RB_MOST_TILE_SIDE && plan->tile.cols <= RB_MOST_WIDE_TILE_SIDE &&
           plan->tile.depth <= plan->job->operation->kernel->most_depth;
}

bool rb_plan_fits(rb_plan *plan, rb_tile_cost cost) {
    const rb_resources *resources = &plan->resources;
    plan->tile_cost = cost;
    if (plan->tile.cols > RB_MOST_TILE_SIDE && !cost.takes_wide_tiles) return false;
    rb_buffers_measure(plan, &plan->host_bytes, &plan->device_bytes);
    return kernels_take(plan) && plan->host_bytes <= resources->host_bytes &&
           plan->device_bytes <= resources->device_bytes;
}

static bool fits_by(rb_plan *plan, const rb_kernel_params *params) {
    const rb_resources *resources = &plan->resources;
    return rb_plan_fits(plan, plan->job->operation->kernel->cost(params, resources->backend,
                                                                 &resources->rates, plan->tile));
}

/* If a plan with int8 slices does not fit, tries the kernel's variant that needs less memory. */
static bool fits(rb_plan *plan) {
    if (fits_by(plan, &plan->job->params)) return true;
    if (plan->tile_cost.slices == 0) return false;
    rb_kernel_params smaller = plan->job->params;
    smaller.saves_memory = true;
    return fits_by(plan, &smaller);
}

static bool may_keep_a_in_b(const rb_plan *plan) {
    return rb_job_has_a_in_b(plan->job) && plan->grid.cols == 1;
}

static bool rereads(const rb_plan *plan) {
    double a = rb_estimate_passes(plan, RB_A), b = rb_estimate_passes(plan, RB_B);
    if (plan->job->band) return a + b > RB_MOST_PASSES_IF_ALONE;
    if (plan->skips) return b > fmax(RB_MOST_PASSES_IF_ALONE, plan->ranks / 4.0);
    return (may_keep_a_in_b(plan) ? a + b : fmax(a, b)) > 1 ||
           rb_estimate_passes(plan, RB_WEIGHTS) > 1;
}

/* Lower is better. Computing and reading count even when writing hides them: the modelled write
 * rate may be wrong, and other jobs may want the device or the file system. A real disk is far
 * slower than the modelled page cache, so reading an input twice is heavily penalised.
 * Across hosts, waits count that would show if a device of unknown speed proved slow. */
static double score(const rb_plan *plan) {
    const rb_estimate *estimate = &plan->estimate;
    bool is_unsure =
        plan->resources.cluster.compute == 0 && plan->ranks > plan->resources.ranks_per_host;
    double seconds =
        (estimate->total + RB_COMPUTE_WEIGHT * estimate->compute + RB_READ_WEIGHT * estimate->read +
         is_unsure * RB_IDLE_WEIGHT * estimate->idle) *
        estimate->penalty;
    if (rereads(plan)) seconds = RB_REREADING_FACTOR * seconds + RB_REREADING_SECONDS;
    return plan->tile_cost.is_last_resort ? RB_LAST_RESORT_FACTOR * seconds : seconds;
}

void rb_plan_consider(rb_plan plan, rb_best_plan *best) {
    plan.estimate = rb_estimate_at(&plan, rb_speeds_of(&plan));
    double own = score(&plan);
    if (!best->found || own < best->score) *best = (rb_best_plan){plan, true, own};
}

static void consider(rb_plan plan, int64_t passes, rb_best_plan *best) {
    rb_plan_set_tiles(&plan, passes);
    if (kernels_take(&plan) && fits(&plan)) rb_plan_consider(plan, best);
}

static void consider_holds(rb_plan *plan, int64_t passes, rb_best_plan *best) {
    static const rb_hold for_b[] = {RB_HOLD_ALL, RB_HOLD_PANEL};
    for (int i = 0; i < RB_COUNT(for_b); i++)
        for (rb_hold a = RB_HOLD_PANEL; a <= RB_HOLD_NONE; a++) {
            bool a_lies_in_b = for_b[i] == RB_HOLD_ALL && may_keep_a_in_b(plan);
            if (a_lies_in_b != (a == RB_HOLD_NONE)) continue;
            plan->holds[RB_A] = a;
            plan->holds[RB_B] = for_b[i];
            plan->holds[RB_WEIGHTS] =
                plan->job->inputs[RB_WEIGHTS].source ? for_b[i] : RB_HOLD_NONE;
            consider(*plan, passes, best);
        }
}

/* From some of the stripes. */
static void estimate_shares(rb_plan *plan) {
    enum { SAMPLED_STRIPES = 16 };
    int64_t stripes = plan->stripes.parts, sampled = rb_min(stripes, SAMPLED_STRIPES);
    int64_t tiles = 0, cols = 0;
    for (int64_t at = 0; at < sampled; at++)
        for (int64_t column = 0; column < plan->columns.parts; column++) {
            rb_block tile = {rb_tiling_part(plan->stripes, (2 * at + 1) * stripes / (2 * sampled)),
                             rb_tiling_part(plan->columns, column)};
            int64_t loaded;
            tiles += rb_needed_cols(&plan->job->needed, tile, &loaded).count > 0;
            cols += loaded;
        }
    plan->tile_share = (double)tiles / (double)(sampled * plan->columns.parts);
    plan->col_share = (double)cols / (double)(sampled * plan->job->cols.count);
}

/* Stripes that are shorter than the job's zones would leave out no more, and many passes are worth
 * their planning only where the memory needs them. */
static void consider_skipping(rb_plan plan, int64_t passes, rb_best_plan *best) {
    const rb_needed_tiles *needed = &plan.job->needed;
    if (!needed->bits || plan.grid.cols > 1 ||
        plan.rounds * plan.grid.rows > rb_zone_count(needed->rows))
        return;
    plan.skips = true;
    plan.panels = 1;
    plan.holds[RB_A] = RB_HOLD_STRIPE;
    plan.holds[RB_B] = RB_HOLD_PANEL;
    plan.holds[RB_WEIGHTS] = RB_HOLD_NONE;
    rb_plan_set_tiles(&plan, passes);
    if (!kernels_take(&plan) || !fits(&plan)) return;
    bool is_roomy = rb_max(plan.host_bytes, plan.device_bytes) < rb_plan_budget(&plan) / 2;
    if (plan.columns.parts > (is_roomy ? RB_MOST_ROOMY_PASSES : rb_zone_count(needed->cols)))
        return;
    estimate_shares(&plan);
    rb_plan_consider(plan, best);
}

/* A stripe's band is one tile, whose rows of B begin with those of A. Only a band that is too wide
 * for that is cut into columns. */
static void consider_band(rb_plan plan, int64_t passes, rb_best_plan *best) {
    bool is_one_tile = passes * plan.grid.cols == 1;
    plan.panels = 1;
    plan.holds[RB_A] = is_one_tile && may_keep_a_in_b(&plan) ? RB_HOLD_NONE : RB_HOLD_STRIPE;
    plan.holds[RB_B] = RB_HOLD_PANEL;
    plan.holds[RB_WEIGHTS] = RB_HOLD_NONE;
    rb_plan_set_tiles(&plan, passes);
    if (passes > 1 && plan.tile.cols == rb_plan_band_width(&plan)) return;
    if (kernels_take(&plan) && fits(&plan)) rb_plan_consider(plan, best);
}

int64_t rb_next_part_count(int64_t count, int64_t whole, int64_t least_part) {
    if (rb_ceil_div(whole, count) <= least_part) return 0;
    return count & (count - 1) ? count / 3 * 4 : rb_max(2, count / 2 * 3);
}

/* Looking further would take longer than the job. */
static bool is_good_enough(const rb_best_plan *best) {
    return best->found && best->plan.ranks == 1 && best->score < RB_SEARCH_SECONDS;
}

static rb_best_plan better_of(rb_best_plan first, rb_best_plan second) {
    return !first.found || (second.found && second.score < first.score) ? second : first;
}

/* Whether the whole job would fit several times over, so that no plan lacks room for a kernel. */
static bool has_ample_memory(const rb_plan *plan) {
    return RB_AMPLE_MEMORY_FACTOR * rb_job_dense_bytes(plan->job) < (double)rb_plan_budget(plan);
}

/* Takes in the best plan with the next count of parts along an axis, and says whether to try more.
 * On one rank with ample memory, more parts help up to a point, and then only add calls. A band has
 * no such point, since its first cut into columns costs the most. Nor has a last resort, since a
 * smaller tile may yet suit the method that was asked for. */
static bool may_gain_by_more(const rb_best_plan *next, rb_best_plan *best) {
    *best = better_of(*best, *next);
    return !next->found || next->score < RB_HOPELESS_FACTOR * best->score || best->plan.ranks > 1 ||
           best->plan.job->band || best->plan.tile_cost.is_last_resort ||
           !has_ample_memory(&best->plan);
}

static rb_best_plan best_of_panels(rb_plan *plan, int64_t passes) {
    int64_t depth = rb_ceil_div(plan->job->depth.count, plan->grid.layers);
    rb_best_plan skipping = {0}, best = {0};
    if (plan->job->band) {
        consider_band(*plan, passes, &best);
        return best;
    }
    consider_skipping(*plan, passes, &skipping);
    for (plan->panels = 1; plan->panels;
         plan->panels = rb_next_part_count(plan->panels, depth, RB_LEAST_DEPTH)) {
        rb_best_plan next = {0};
        consider_holds(plan, passes, &next);
        if (!may_gain_by_more(&next, &best)) break;
    }
    return better_of(skipping, best);
}

static rb_best_plan best_of_passes(rb_plan *plan) {
    const rb_job *job = plan->job;
    if (rb_job_is_symmetric(job)) return best_of_panels(plan, LIKE_STRIPES);
    rb_best_plan mirrored = {0}, best = {0};
    if (job->halves_diagonal && rb_same_span(job->rows, job->cols))
        mirrored = best_of_panels(plan, LIKE_STRIPES);
    int64_t cols = rb_ceil_div(job->cols.count, plan->grid.cols);
    for (int64_t parts = 1; parts && !is_good_enough(&mirrored) && !is_good_enough(&best);
         parts = rb_next_part_count(parts, cols, RB_LEAST_TILE_SIDE)) {
        rb_best_plan next = best_of_panels(plan, parts);
        if (!may_gain_by_more(&next, &best)) break;
    }
    return better_of(mirrored, best);
}

static bool search_tiles(rb_plan *plan, bool is_tight) {
    const rb_job *job = plan->job;
    choose_pieces(plan, is_tight);
    int64_t rows = rb_ceil_div(job->rows.count, plan->grid.rows);
    int64_t least_rows =
        rb_sink_cost_of(job).state_row_bytes > RB_LARGE_ROW_STATE_BYTES ? 1 : RB_LEAST_TILE_SIDE;
    rb_best_plan best = {0};
    rb_plan candidate = *plan;
    for (candidate.rounds = 1; candidate.rounds && !is_good_enough(&best);
         candidate.rounds = rb_next_part_count(candidate.rounds, rows, least_rows)) {
        rb_best_plan next = best_of_passes(&candidate);
        if (!may_gain_by_more(&next, &best)) break;
    }
    if (!best.found || (job->operation->replan && !job->operation->replan(&best.plan)))
        return false;
    *plan = best.plan;
    return true;
}

/* A host array beyond the budget may be a mapped file, which only a plan that counts its reads
 * would read once. BLAS takes strides as an int. */
static bool can_use_in_place(const rb_plan *plan, const rb_source *source) {
    if (!source || !source->array.data || plan->ranks > 1) return false;
    rb_view array = source->array;
    if (array.row_stride * rb_type_size(array.type) > INT32_MAX || rb_view_bytes(array) == 0)
        return false;
    if (!plan->resources.backend->is_host) return source->is_on_gpu;
    return rb_view_bytes(array) <= plan->resources.host_bytes;
}

static void find_arrays_on_device(rb_plan *plan) {
    const rb_job *job = plan->job;
    for (rb_input input = 0; input < RB_INPUTS; input++)
        plan->in_place[input] = can_use_in_place(plan, job->inputs[input].source);
    bool changes_on_host = job->operation->host_epilogue && (job->init.source || job->alpha != 1);
    plan->stores_on_device =
        plan->resources.has_result_on_device && !job->sink->write && !changes_on_host;
}

static bool search(rb_plan *plan) {
    find_arrays_on_device(plan);
    rb_grid grids[RB_MOST_GRIDS];
    rb_best_plan best = {0};
    for (int at = 0, count = rb_grids_to_try(plan, grids); at < count; at++) {
        rb_plan candidate = *plan;
        candidate.grid = grids[at];
        if (plan->job->n == 0) candidate.grid.cols = 1; /* a rank must own each row, to pad it */
        if (!search_tiles(&candidate, false) &&
            (plan->ranks == 1 || !search_tiles(&candidate, true)))
            continue;
        double own = score(&candidate) + at * RB_NEGLIGIBLE_SECONDS;
        if (!best.found || own < best.score) best = (rb_best_plan){candidate, true, own};
    }
    if (best.found) *plan = best.plan;
    return best.found;
}

static bool works_with(rb_plan plan, int64_t bytes) {
    plan.resources.host_bytes = plan.resources.device_bytes = bytes;
    return search(&plan);
}

static rb_status refuse(const rb_plan *plan) {
    int64_t budget = rb_plan_budget(plan);
    int64_t too_little = budget / RB_KIB, enough = rb_max(2 * too_little, 64);
    while (!works_with(*plan, enough * RB_KIB)) {
        if (enough > RB_GIB)
            return rb_fail(plan->job->ctx,
                           "no plan fits this job; store the inputs in smaller chunks");
        too_little = enough;
        enough *= 2;
    }
    while (enough - too_little > 1) {
        int64_t middle = (enough + too_little) / 2;
        *(works_with(*plan, middle * RB_KIB) ? &enough : &too_little) = middle;
    }
    return rb_fail(plan->job->ctx,
                   "%s of memory for each rank is too little for this job; the least that will do "
                   "is --memory %" PRId64 "K, if that much is free",
                   rb_bytes_text(budget).text, enough);
}

rb_status rb_plan_make(const rb_job *job, const rb_resources *resources, int ranks, rb_grid asked,
                       rb_plan *plan) {
    *plan = (rb_plan){job, *resources, ranks, asked};
    if (rb_grid_size(asked) > ranks)
        return rb_fail_usage(
            job->ctx,
            "--grid %s takes %d ranks, but there %s %d; start more, or give a smaller grid",
            rb_grid_text(asked).text, rb_grid_size(asked), ranks == 1 ? "is" : "are", ranks);
    if (!search(plan)) return refuse(plan);
    if (job->rows.count == 0 || (job->n == 0 && rb_sink_cost_of(job).bytes == 0)) plan->rounds = 0;
    return RB_OK;
}
