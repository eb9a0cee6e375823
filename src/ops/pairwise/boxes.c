#include "ops/pairwise/boxes.h"

#include "base/context.h"
#include "base/memory.h"
#include "kernels/tree_nodes.h"

enum { ROWS_AT_ONCE = 4096, LEAST_RUN_ROWS = 16 };

/* Beyond these, a distance may overflow, or a longitude lose its digits. */
#define LARGEST_ENTRY 1e15
#define LARGEST_LONGITUDE 1e6

static int axes_of(const rb_job *job) {
    return job->params.metric == RB_HAVERSINE ? 3 : (int)job->k;
}

/* These pass over a NaN in `b`, as fmin() and fmax() would, but are not calls. */
static double lesser(double a, double b) {
    return b < a ? b : a;
}

static double greater(double a, double b) {
    return b > a ? b : a;
}

rb_box rb_empty_box(void) {
    rb_box self = {0};
    for (int axis = 0; axis < RB_MOST_TREE_DEPTH; axis++)
        self.low[axis] = INFINITY, self.high[axis] = -INFINITY;
    return self;
}

void rb_merge_boxes(rb_box *self, const rb_box *other) {
    for (int axis = 0; axis < RB_MOST_TREE_DEPTH; axis++) {
        self->low[axis] = lesser(self->low[axis], other->low[axis]);
        self->high[axis] = greater(self->high[axis], other->high[axis]);
    }
    self->points += other->points;
    self->has_others |= other->has_others;
}

/* Minkowski's distance lies between the largest difference and their sum. */
RB_INLINE double distance_to(const rb_job *job, const double *low, const double *high,
                             const rb_box *other, bool is_farthest) {
    rb_metric step = rb_tree_step(job->params.metric);
    if (job->params.metric == RB_MINKOWSKI && is_farthest) step = RB_CITYBLOCK;
    double sum = 0;
    for (int axis = 0; axis < axes_of(job); axis++) {
        double gap =
            is_farthest
                ? greater(other->high[axis] - low[axis], high[axis] - other->low[axis])
                : greater(greater(0, other->low[axis] - high[axis]), low[axis] - other->high[axis]);
        sum = step == RB_CHEBYSHEV ? greater(sum, gap)
                                   : sum + (step == RB_CITYBLOCK ? gap : gap * gap);
    }
    return step == RB_SQEUCLIDEAN ? sqrt(sum) : sum;
}

double rb_box_gap(const rb_job *job, const rb_box *a, const rb_box *b) {
    return distance_to(job, a->low, a->high, b, false);
}

static double reach_by(const rb_job *job, const double *low, const double *high,
                       const rb_box *other) {
    const rb_selection *selection = &job->params.selection;
    bool fills_list =
        selection->top > 0 && !selection->has_groups && other->points > selection->top;
    return fills_list ? distance_to(job, low, high, other, true) : INFINITY;
}

double rb_reach_by(const rb_job *job, const rb_box *own, const rb_box *other) {
    return reach_by(job, own->low, own->high, other);
}

/* Its first entry is NaN if the row gives only NaN, and infinite if the row could lie anywhere. */
static void make_point(const rb_job *job, rb_view row, rb_view point) {
    rb_metric metric = job->params.metric;
    rb_row_stats stats = {0};
    double *to = point.data;
    if (rb_metric_needs_stats(metric))
        rb_stats_add_row(&(rb_stats_pass){metric, row, &stats, 0, row.cols}, 0);
    for (int64_t col = 0; col < row.cols; col++)
        to[col] = rb_prepared(rb_metric_preparation(metric), &stats, ((double *)row.data)[col]);
    if (metric == RB_HAVERSINE) rb_put_on_sphere((rb_points){point, &stats}, 0);
    bool is_wild = metric == RB_HAVERSINE && fabs(stats.place.longitude) > LARGEST_LONGITUDE;
    for (int axis = 0; axis < point.cols; axis++) is_wild |= fabs(to[axis]) > LARGEST_ENTRY;
    to[0] = rb_point_has_nan(point, 0) ? NAN : is_wild ? INFINITY : to[0];
}

static const double *point_at(rb_view points, int64_t row) {
    return (const double *)points.data + row * points.cols;
}

static rb_box box_around(rb_view points, rb_span rows) {
    rb_box self = rb_empty_box();
    for (int64_t row = rows.first; row < rb_min(rb_end(rows), points.rows); row++) {
        const double *point = point_at(points, row);
        self.has_others |= isnan(point[0]);
        if (isnan(point[0])) continue;
        self.points++;
        for (int axis = 0; axis < points.cols; axis++) {
            self.low[axis] = isinf(point[0]) ? -INFINITY : lesser(self.low[axis], point[axis]);
            self.high[axis] = isinf(point[0]) ? INFINITY : greater(self.high[axis], point[axis]);
        }
    }
    return self;
}

/* A point's neighbours in the file are near it in space too, on at least one side of any jump. */
static void add_points(const rb_job *job, rb_box *self, rb_view points) {
    int64_t length = rb_max(LEAST_RUN_ROWS, job->params.selection.top + 1);
    rb_box runs[3] = {rb_empty_box(), rb_empty_box(), box_around(points, (rb_span){0, length})};
    if (!rb_job_has_one_operand(job)) self->reach = INFINITY;
    for (int64_t first = 0; first < points.rows; first += length) {
        runs[0] = runs[1], runs[1] = runs[2];
        runs[2] = box_around(points, (rb_span){first + length, length});
        rb_merge_boxes(self, &runs[1]);
        for (int64_t row = first; row < rb_min(first + length, points.rows); row++) {
            const double *point = point_at(points, row);
            double reach = isnan(point[0]) ? 0 : INFINITY;
            for (int at = 0; at < RB_COUNT(runs) && isfinite(point[0]) && reach > self->reach; at++)
                reach = lesser(reach, reach_by(job, point, point, &runs[(at + 1) % 3]));
            self->reach = greater(self->reach, reach);
        }
    }
}

static int64_t rows_at_once(const rb_job *job, rb_input input) {
    return rb_round_up(ROWS_AT_ONCE, rb_operand_chunk(job->inputs[input]).rows);
}

int64_t rb_measuring_bytes(const rb_job *job, rb_input input) {
    int64_t rows = rows_at_once(job, input);
    return rows * (job->k + axes_of(job)) * (int64_t)sizeof(double) +
           rb_operand_reader_bytes(job->inputs[input], rows * job->k);
}

rb_status rb_measure_box(const rb_job *job, rb_input input, rb_span rows, rb_box *self) {
    *self = rb_empty_box();
    int64_t most = rb_min(rows_at_once(job, input), rows.count);
    if (most == 0) return RB_OK;
    rb_tiling blocks = {rows, 1, rb_ceil_div(rows.count, most)};
    RB_SCOPED_MEMORY double *memory = NULL;
    RB_TRY(rb_allocate(job->ctx, &memory, most * (job->k + axes_of(job))));
    for (int64_t at = 0; at < blocks.parts; at++) {
        rb_block block = {rb_tiling_part(blocks, at), {0, job->k}};
        rb_view points =
            rb_view_dense(memory + most * job->k, RB_F64, block.rows.count, axes_of(job));
        RB_TRY(rb_operand_read_doubles(job->inputs[input], block, memory, 1));
        for (int64_t row = 0; row < points.rows; row++)
            make_point(job, rb_view_dense(memory + row * job->k, RB_F64, 1, job->k),
                       rb_view_rows(points, (rb_span){row, 1}));
        add_points(job, self, points);
        RB_TRY(rb_stop_check(job->ctx));
    }
    return RB_OK;
}
