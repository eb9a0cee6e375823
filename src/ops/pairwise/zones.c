#include "ops/pairwise/zones.h"

#include "base/clock.h"
#include "base/memory.h"
#include "engine/services.h"
#include "kernels/method.h"
#include "mpi/world.h"
#include "ops/pairwise/boxes.h"

enum {
    LEAST_ROWS = 1 << 15, /* of B; fewer are sent sooner than they are looked over */
    LEAST_ZONE_ROWS = 256,
    ZONES_PER_RANK = 512,
    MOST_ZONES = 8192,
    SAMPLED_ZONES = 8,
};

static void count_reading(rb_job *job, rb_input input, int64_t rows) {
    job->beforehand.bytes_read += rows * job->k * rb_job_item_bytes(job, input);
}

static int threads_for(const rb_job *job, rb_input input) {
    const rb_context *ctx = job->ctx;
    if (!ctx->memory) return ctx->threads;
    return (int)rb_clamp(ctx->memory / rb_measuring_bytes(job, input), 1, ctx->threads);
}

/* The ranks share the zones out, and all get every box. */
static rb_status measure_all(rb_job *job, rb_input input, rb_zones zones, rb_list *all) {
    const rb_world *world = job->ctx->world;
    rb_span own = rb_share(rb_zone_count(zones), world->size, world->rank);
    RB_SCOPED_MEMORY rb_box *boxes = NULL;
    RB_TRY(rb_world_agree(world, rb_allocate(job->ctx, &boxes, own.count + 1)));
    int worst = RB_OK;
#pragma omp parallel for num_threads(threads_for(job, input)) reduction(max : worst)
    for (int64_t at = 0; at < own.count; at++)
        worst = (int)rb_max(worst,
                            rb_measure_box(job, input, rb_zone(zones, own.first + at), &boxes[at]));
    for (int64_t at = own.first; at < rb_end(own); at++)
        count_reading(job, input, rb_zone(zones, at).count);
    RB_TRY(rb_world_agree(world, (rb_status)worst));
    return rb_world_gather_lists(world, (rb_list){boxes, own.count}, sizeof *boxes, all);
}

/* B's boxes, and one around each 64 of them. */
typedef struct {
    const rb_box *each, *groups;
    int64_t count;
} boxes_of_b;

/* No pair of a point in `own` is kept if it is farther than this, whatever the rounding. */
static double reach_of(const rb_job *job, const rb_box *own, boxes_of_b b) {
    rb_metric metric = job->params.metric;
    double reach = fmax(job->params.selection.limit, 0);
    if (metric == RB_SQEUCLIDEAN) reach = sqrt(reach);
    if (rb_metric_normalises(metric)) reach = sqrt(2 * reach);
    reach = fmin(reach, own->reach);
    for (int64_t first = 0; first < b.count && job->params.selection.top > 0; first += 64) {
        if (rb_box_gap(job, own, &b.groups[first / 64]) >= reach) continue;
        for (int64_t at = first; at < rb_min(first + 64, b.count); at++)
            reach = fmin(reach, rb_reach_by(job, own, &b.each[at]));
    }
    return 1.001 * reach + (rb_metric_needs_stats(metric) ? 1e-5 : 1e-18);
}

/* The first rows meet all that give NaN, since their tiles find those for the warning. */
static void mark_needed(const rb_job *job, const rb_box *own, bool is_first, boxes_of_b b,
                        uint64_t *line) {
    double reach = own->points > 0 ? reach_of(job, own, b) : 0;
    for (int64_t first = 0; first < b.count; first += 64) {
        if (!is_first && rb_box_gap(job, own, &b.groups[first / 64]) > reach) continue;
        for (int64_t at = first; at < rb_min(first + 64, b.count); at++)
            if (rb_box_gap(job, own, &b.each[at]) <= reach || (is_first && b.each[at].has_others))
                line[at / 64] |= UINT64_C(1) << at % 64;
    }
}

static rb_status compare_zones(rb_job *job, rb_list a, rb_list b) {
    const rb_world *world = job->ctx->world;
    rb_span own = rb_share(a.count, world->size, world->rank);
    int64_t words = rb_needed_line_words(&job->needed);
    RB_SCOPED_MEMORY uint64_t *lines = NULL;
    RB_TRY(rb_world_agree(world, rb_allocate(job->ctx, &lines, own.count * words + 1)));
    rb_box groups[MOST_ZONES / 64];
    for (int64_t at = 0; at < b.count; at++) {
        if (at % 64 == 0) groups[at / 64] = rb_empty_box();
        rb_merge_boxes(&groups[at / 64], (const rb_box *)b.items + at);
    }
    for (int64_t at = 0; at < own.count; at++)
        mark_needed(job, (const rb_box *)a.items + own.first + at, own.first + at == 0,
                    (boxes_of_b){b.items, groups, b.count}, lines + at * words);
    rb_list all = {0};
    rb_status status =
        rb_world_gather_lists(world, (rb_list){lines, own.count * words}, sizeof *lines, &all);
    job->needed.bits = all.items;
    job->host_bytes += all.count * (int64_t)sizeof *lines;
    return status;
}

/* Whether a few runs of rows mostly lie apart, as they do not in a random order. */
static rb_status is_in_order(rb_job *job, rb_input input, rb_span rows, int64_t *answer) {
    rb_box boxes[SAMPLED_ZONES];
    int apart = 0;
    for (int at = 0; at < SAMPLED_ZONES; at++) {
        rb_span run = rb_share(rows.count, SAMPLED_ZONES, at);
        run = (rb_span){rows.first + run.first, rb_min(run.count, LEAST_ZONE_ROWS)};
        RB_TRY(rb_measure_box(job, input, run, &boxes[at]));
        count_reading(job, input, run.count);
        for (int other = 0; other < at; other++)
            apart += rb_box_gap(job, &boxes[at], &boxes[other]) > 0;
    }
    *answer &= 4 * apart >= SAMPLED_ZONES * (SAMPLED_ZONES - 1);
    return RB_OK;
}

/* A zone takes whole chunks, since a part of one costs as much to decode. */
static rb_zones zones_of(const rb_job *job, rb_input input, rb_span all) {
    int64_t count = rb_min(MOST_ZONES, (int64_t)ZONES_PER_RANK * job->ctx->world->size);
    int64_t size = rb_max(LEAST_ZONE_ROWS, rb_ceil_div(all.count, count));
    return (rb_zones){all, rb_round_up(size, rb_operand_chunk(job->inputs[input]).rows)};
}

static rb_status look_over(rb_job *job, rb_list *a, rb_list *b) {
    const rb_world *world = job->ctx->world;
    bool are_one = rb_job_has_one_operand(job) && rb_same_span(job->rows, job->cols);
    int64_t pays = true;
    RB_TRY(RB_ON_FIRST_RANK(world, is_in_order(job, RB_B, job->cols, &pays)));
    if (!are_one) RB_TRY(RB_ON_FIRST_RANK(world, is_in_order(job, RB_A, job->rows, &pays)));
    rb_world_reduce(world, &pays, 1, RB_MIN_INT64);
    if (!pays) return RB_OK;
    RB_TRY(measure_all(job, RB_B, job->needed.cols, b));
    if (!are_one) RB_TRY(measure_all(job, RB_A, job->needed.rows, a));
    return compare_zones(job, are_one ? *b : *a, *b);
}

rb_status rb_find_needed_tiles(rb_job *job) {
    const rb_kernel_params *params = &job->params;
    bool may_prune = params->selects && (params->method == RB_AUTO || params->method == RB_TREE) &&
                     rb_tree_suits(params, (rb_extent){job->m, job->n, job->k});
    int ranks = job->ctx->world->size;
    if (!may_prune || ranks == 1 || job->cols.count < LEAST_ROWS) return RB_OK;
    job->needed = (rb_needed_tiles){zones_of(job, RB_A, job->rows), zones_of(job, RB_B, job->cols),
                                    .allows_gaps = params->b_type >= RB_F32};
    if (rb_min(rb_zone_count(job->needed.rows), rb_zone_count(job->needed.cols)) < 2L * ranks)
        return RB_OK;
    rb_list a = {0}, b = {0};
    double started = rb_now();
    rb_status status = look_over(job, &a, &b);
    job->beforehand.read_seconds += rb_now() - started;
    free(a.items);
    free(b.items);
    return status;
}

static rb_status fill_with_nan(rb_device *device, rb_view rows) {
    return device->backend->convert(device, rows.col_stride == 1 ? rows : rb_view_transposed(rows),
                                    rb_view_dense(NULL, rows.type, 0, 0),
                                    (rb_adjustment){.scale = 1, .padding = NAN});
}

rb_status rb_fill_gaps(rb_pipeline *pipeline, const rb_step *step, rb_tile *tile) {
    const rb_needed_tiles *needed = &pipeline->job->needed;
    if (!rb_plan_leaves_gaps(pipeline->plan) || rb_cells(step->tile) == 0) return RB_OK;
    /* Each stripe has gaps of its own, so nothing that the kernel made of B can be kept. */
    tile->has_last_b = false;
    tile->is_first_call = true;
    RB_TRY(rb_start_work(pipeline));
    rb_span cols = step->tile.cols;
    for (rb_span run = {cols.first, 0}; rb_end(run) < rb_end(cols);) {
        int64_t first = rb_end(run);
        run = rb_next_needed_run(needed, step->tile, run);
        if (run.count == 0) run.first = rb_end(cols);
        if (run.first > first)
            RB_TRY(fill_with_nan(
                pipeline->device,
                rb_view_rows(tile->b, (rb_span){first - cols.first, run.first - first})));
    }
    return rb_finish_work(pipeline);
}
