#include "ops/pairwise/zones.h"

#include "base/clock.h"
#include "base/memory.h"
#include "kernels/method.h"
#include "kernels/tree_nodes.h"
#include "mpi/world.h"

enum {
    LEAST_ROWS = 1 << 15, /* of B; fewer are sent sooner than they are looked over */
    LEAST_ZONE_ROWS = 256,
    ZONES_PER_RANK = 128,
    MOST_ZONES = 4096,
    SAMPLED_ZONES = 8,
    ROWS_AT_ONCE = 1024,
};

/* Around the points of some rows, as the tree has them. */
typedef struct {
    double low[RB_MOST_TREE_DEPTH], high[RB_MOST_TREE_DEPTH];
    int64_t points;
    bool has_others; /* rows that give only NaN */
} box;

static int axes_of(const rb_job *job) {
    return job->params.metric == RB_HAVERSINE ? 3 : (int)job->k;
}

/* Beyond these, a distance may overflow, or a longitude lose its digits. */
#define LARGEST_ENTRY 1e15
#define LARGEST_LONGITUDE 1e6

static void add_row(const rb_job *job, box *self, rb_view row) {
    rb_metric metric = job->params.metric;
    rb_row_stats stats = {0};
    double point[RB_MOST_TREE_DEPTH];
    if (rb_metric_needs_stats(metric))
        rb_stats_add_row(&(rb_stats_pass){metric, row, &stats, 0, row.cols}, 0);
    for (int64_t col = 0; col < row.cols; col++)
        point[col] = rb_prepared(rb_metric_preparation(metric), &stats, rb_view_get(row, 0, col));
    rb_view as_view = rb_view_dense(point, RB_F64, 1, axes_of(job));
    if (metric == RB_HAVERSINE) rb_put_on_sphere((rb_points){as_view, &stats}, 0);
    if (rb_point_has_nan(as_view, 0)) {
        self->has_others = true;
        return;
    }
    bool is_wild = metric == RB_HAVERSINE && fabs(stats.place.longitude) > LARGEST_LONGITUDE;
    for (int axis = 0; axis < as_view.cols; axis++) is_wild |= fabs(point[axis]) > LARGEST_ENTRY;
    for (int axis = 0; axis < as_view.cols; axis++) {
        self->low[axis] = is_wild ? -INFINITY : fmin(self->low[axis], point[axis]);
        self->high[axis] = is_wild ? INFINITY : fmax(self->high[axis], point[axis]);
    }
    self->points++;
}

static rb_status measure(const rb_job *job, rb_input input, rb_span rows, box *self) {
    *self = (box){0};
    for (int axis = 0; axis < RB_MOST_TREE_DEPTH; axis++)
        self->low[axis] = INFINITY, self->high[axis] = -INFINITY;
    int64_t height = rb_max(ROWS_AT_ONCE, rb_operand_chunk(job->inputs[input]).rows);
    RB_SCOPED_MEMORY double *values = NULL;
    RB_TRY(rb_allocate(job->ctx, &values, rb_min(height, rows.count) * job->k + 1));
    for (int64_t first = rows.first; first < rb_end(rows); first += height) {
        rb_block block = {rb_overlap((rb_span){first, height}, rows), {0, job->k}};
        RB_TRY(rb_operand_read_doubles(job->inputs[input], block, values, 1));
        for (int64_t row = 0; row < block.rows.count; row++)
            add_row(job, self, rb_view_dense(values + row * job->k, RB_F64, 1, job->k));
        RB_TRY(rb_stop_check(job->ctx));
    }
    return RB_OK;
}

static void count_reading(rb_job *job, rb_input input, int64_t rows) {
    job->beforehand.bytes_read += rows * job->k * rb_job_item_bytes(job, input);
}

/* The ranks share the zones out, and all get every box. */
static rb_status measure_all(rb_job *job, rb_input input, rb_zones zones, rb_list *all) {
    const rb_world *world = job->ctx->world;
    rb_span own = rb_share(rb_zone_count(zones), world->size, world->rank);
    RB_SCOPED_MEMORY box *boxes = NULL;
    RB_TRY(rb_world_agree(world, rb_allocate(job->ctx, &boxes, own.count + 1)));
    int worst = RB_OK;
#pragma omp parallel for num_threads(job->ctx->threads) reduction(max : worst)
    for (int64_t at = 0; at < own.count; at++)
        worst = (int)rb_max(worst, measure(job, input, rb_zone(zones, own.first + at), &boxes[at]));
    for (int64_t at = own.first; at < rb_end(own); at++)
        count_reading(job, input, rb_zone(zones, at).count);
    RB_TRY(rb_world_agree(world, (rb_status)worst));
    return rb_world_gather_lists(world, (rb_list){boxes, own.count}, sizeof *boxes, all);
}

/* Between the nearest, or the farthest, corners of two boxes. Minkowski's distance lies between the
 * largest difference and their sum. */
static double distance_of(const rb_job *job, const box *a, const box *b, bool is_farthest) {
    rb_metric step = rb_tree_step(job->params.metric);
    if (job->params.metric == RB_MINKOWSKI && is_farthest) step = RB_CITYBLOCK;
    double sum = 0;
    for (int axis = 0; axis < axes_of(job); axis++) {
        double gap =
            is_farthest ? fmax(a->high[axis] - b->low[axis], b->high[axis] - a->low[axis])
                        : fmax(0, fmax(a->low[axis] - b->high[axis], b->low[axis] - a->high[axis]));
        sum =
            step == RB_CHEBYSHEV ? fmax(sum, gap) : sum + (step == RB_CITYBLOCK ? gap : gap * gap);
    }
    return step == RB_SQEUCLIDEAN ? sqrt(sum) : sum;
}

/* No pair of a point in `own` is kept if it is farther than this, whatever the rounding. */
static double reach_of(const rb_job *job, const box *own, rb_list others) {
    const rb_selection *selection = &job->params.selection;
    rb_metric metric = job->params.metric;
    double reach = fmax(selection->limit, 0);
    if (metric == RB_SQEUCLIDEAN) reach = sqrt(reach);
    if (rb_metric_normalises(metric)) reach = sqrt(2 * reach);
    for (int64_t at = 0; at < others.count && selection->top > 0 && !selection->has_groups; at++) {
        const box *other = (const box *)others.items + at;
        if (other->points > selection->top) reach = fmin(reach, distance_of(job, own, other, true));
    }
    return 1.001 * reach + (rb_metric_needs_stats(metric) ? 1e-5 : 1e-18);
}

/* The first rows meet all that give NaN, since their tiles find those for the warning. */
static void mark_needed(const rb_job *job, const box *own, bool is_first, rb_list others,
                        uint64_t *line) {
    double reach = own->points > 0 ? reach_of(job, own, others) : 0;
    for (int64_t at = 0; at < others.count; at++) {
        const box *other = (const box *)others.items + at;
        if (distance_of(job, own, other, false) <= reach || (is_first && other->has_others))
            line[at / 64] |= UINT64_C(1) << at % 64;
    }
}

static rb_status compare_zones(rb_job *job, rb_list a, rb_list b) {
    const rb_world *world = job->ctx->world;
    rb_span own = rb_share(a.count, world->size, world->rank);
    int64_t words = rb_needed_line_words(&job->needed);
    RB_SCOPED_MEMORY uint64_t *lines = NULL;
    RB_TRY(rb_world_agree(world, rb_allocate(job->ctx, &lines, own.count * words + 1)));
    for (int64_t at = 0; at < own.count; at++)
        mark_needed(job, (const box *)a.items + own.first + at, own.first + at == 0, b,
                    lines + at * words);
    rb_list all = {0};
    rb_status status =
        rb_world_gather_lists(world, (rb_list){lines, own.count * words}, sizeof *lines, &all);
    job->needed.bits = all.items;
    job->host_bytes += all.count * (int64_t)sizeof *lines;
    return status;
}

/* Whether a few runs of rows mostly lie apart, as they do not in a random order. */
static rb_status is_in_order(rb_job *job, rb_input input, rb_span rows, int64_t *answer) {
    box boxes[SAMPLED_ZONES];
    int apart = 0;
    for (int at = 0; at < SAMPLED_ZONES; at++) {
        rb_span run = rb_share(rows.count, SAMPLED_ZONES, at);
        run = (rb_span){rows.first + run.first, rb_min(run.count, LEAST_ZONE_ROWS)};
        RB_TRY(measure(job, input, run, &boxes[at]));
        count_reading(job, input, run.count);
        for (int other = 0; other < at; other++)
            apart += distance_of(job, &boxes[at], &boxes[other], false) > 0;
    }
    *answer &= 4 * apart >= SAMPLED_ZONES * (SAMPLED_ZONES - 1);
    return RB_OK;
}

static rb_zones zones_of(const rb_job *job, rb_span all) {
    int64_t count = rb_min(MOST_ZONES, (int64_t)ZONES_PER_RANK * job->ctx->world->size);
    return (rb_zones){all, rb_max(LEAST_ZONE_ROWS, rb_ceil_div(all.count, count))};
}

static rb_status look_over(rb_job *job, rb_list *a, rb_list *b) {
    const rb_world *world = job->ctx->world;
    bool are_one = rb_job_has_one_operand(job) && rb_same_span(job->rows, job->cols);
    int64_t pays = true;
    RB_TRY(RB_ON_FIRST_RANK(world, is_in_order(job, RB_B, job->cols, &pays)));
    if (!are_one) RB_TRY(RB_ON_FIRST_RANK(world, is_in_order(job, RB_A, job->rows, &pays)));
    rb_world_reduce(world, &pays, 1, RB_MIN_INT64);
    if (!pays) return RB_OK;
    job->needed = (rb_needed_tiles){zones_of(job, job->rows), zones_of(job, job->cols)};
    RB_TRY(measure_all(job, RB_B, job->needed.cols, b));
    if (!are_one) RB_TRY(measure_all(job, RB_A, job->needed.rows, a));
    return compare_zones(job, are_one ? *b : *a, *b);
}

rb_status rb_find_needed_tiles(rb_job *job) {
    const rb_kernel_params *params = &job->params;
    bool may_prune = params->selects && (params->method == RB_AUTO || params->method == RB_TREE) &&
                     rb_tree_suits(params, (rb_extent){job->m, job->n, job->k});
    if (!may_prune || job->ctx->world->size == 1 || job->cols.count < LEAST_ROWS ||
        job->rows.count == 0)
        return RB_OK;
    rb_list a = {0}, b = {0};
    double started = rb_now();
    rb_status status = look_over(job, &a, &b);
    job->beforehand.read_seconds += rb_now() - started;
    free(a.items);
    free(b.items);
    return status;
}
