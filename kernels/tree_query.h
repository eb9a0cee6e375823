/* The arithmetic of one row's search of the k-d tree, for the CPU and the GPU. docs/tree.md derives
 * the bounds. */
#pragma once

#include "kernels/formulas.h"
#include "kernels/rescue.h"
#include "kernels/tree.h"

/* From a sum of the tree's steps to a key that no pair with that sum, or a larger one, is below.
 * The numbers are `real`. */
typedef struct {
    bool takes_root, narrows;
    double factor, slack, cap;
} rb_key_bound;

/* `point` is A's row. */
RB_GENERIC rb_key_bound rb_key_bound_of(const rb_tree_search *search, int64_t row,
                                        const real *point) {
    (void)point;
    rb_metric metric = search->tree.metric;
    rb_key_bound bound = {metric == RB_EUCLIDEAN || metric == RB_HAVERSINE,
                          search->values.type != search->a.points.type, 1, 0, INFINITY};
    if (rb_metric_normalises(metric)) bound.factor = 0.5, bound.cap = 2;
    if (metric == RB_EUCLIDEAN) /* outside these, a distance may be rescued */
        bound.slack = RB_TINY_DIFFERENCE, bound.cap = RB_BY_WIDTH(0x1p63, 0x1p511);
    if (metric == RB_HAVERSINE) {
        double angles = fabs(search->a.stats[row].place.longitude) + search->tree.widest_longitude;
        bound.factor = 1 - 0x1p-18;
        bound.slack = RB_BY_WIDTH(0x1p-21, 0x1p-30) + (real)(0x1p-50 * angles);
    }
    return bound;
}

/* NaN stays. */
RB_GENERIC real rb_least_key(rb_key_bound bound, real sum) {
    real key = (bound.takes_root ? sqrt(sum) : sum) * (real)bound.factor - (real)bound.slack;
    key = key < 0 ? 0 : key;
    key = key > (real)bound.cap ? (real)bound.cap : key;
    return bound.narrows ? (real)(float)key : key;
}

/* No point of the node has a smaller sum. */
RB_GENERIC real rb_sum_to_node(rb_metric step, const rb_tree *tree, int64_t node,
                               const real *point) {
    int axes = (int)tree->b.points.cols;
    const real *low = (const real *)tree->boxes.data + node * 2 * axes, zero = 0;
    real sum = 0, unused = 0;
    for (int axis = 0; axis < axes; axis++) {
        real own = point[axis]; /* two infinities give NaN, which rb_larger() ignores */
        real gap = rb_larger(rb_larger(zero, low[axis] - own), own - low[axes + axis]);
        sum = rb_step_sum(step, sum, &unused, gap, zero, unused);
    }
    return sum;
}

/* Whether the selection may take a row of B, or the -1 that fills a leaf. The tree may have columns
 * before the tile's, whose groups are not at hand. */
RB_INLINE bool rb_search_admits(const rb_tree_search *search, int64_t row, int32_t other) {
    int64_t col = search->tree.cols.first + other;
    return other >= 0 && col >= search->block.cols.first &&
           rb_selection_admits(&search->selection, search->block.rows.first + row, col);
}

/* The very value that the direct kernel gives. `entries` are those of B's row, and `sum` is that of
 * the tree's steps. */
RB_GENERIC double rb_value_of_pair(const rb_tree_search *search, int64_t row, int32_t other,
                                   const real *entries, int64_t stride, real sum) {
    const rb_tree *tree = &search->tree;
    const real *point = (const real *)search->a.points.data + row * search->a.points.row_stride;
    int64_t axes = search->a.points.cols;
    real second = 0, value = 0;
    if (tree->metric == RB_MINKOWSKI) {
        sum = 0;
        for (int64_t axis = 0; axis < axes; axis++)
            sum = rb_step_sum(RB_MINKOWSKI, sum, &second, point[axis], entries[axis * stride],
                              (real)tree->p);
    }
    const rb_row_stats none = {0};
#define RB_TREE_FINISH(which, ...)                                                                 \
    if (rb_tree_step(which) != RB_METRICS && tree->metric == (which))                              \
        value = rb_finish_sum(which, sum, second, tree->p, (real)axes,                             \
                              rb_metric_needs_stats(which) ? &search->a.stats[row] : &none,        \
                              rb_metric_needs_stats(which) ? &tree->b.stats[other] : &none);
    RB_FOR_EACH_METRIC(RB_TREE_FINISH)
    if (tree->metric == RB_EUCLIDEAN)
        rb_rescue_pair(&value, &second, point, 1, entries, stride, axes,
                       RB_MARK_HUGE | RB_MARK_TINY, true, true);
    return search->values.type != search->a.points.type ? (float)value : value;
}

RB_INLINE void rb_store_candidate(const rb_tree_search *search, int64_t row, int64_t at,
                                  rb_neighbour entry) {
    search->columns[rb_view_at(search->values, row, at)] =
        (int32_t)(entry.index - search->block.cols.first);
    rb_view_set(search->values, row, at, entry.key);
}
