/* A k-d tree over the rows of B, for searches among few columns. docs/tree.md says why it is exact.
 */
#pragma once

#include "kernels/backend.h"
#include "kernels/selection.h"

enum {
    RB_LEAF_POINTS = 32,
    RB_MOST_TREE_DEPTH = 16, /* columns */
    RB_MOST_TREE_TOP = 4096,
    RB_GAVE_UP = INT32_MAX, /* as a row's count */

    /* The effort of a search, where a point of a leaf counts as 1. */
    RB_NODE_EFFORT = 32,
    RB_CANDIDATE_EFFORT = 16,
};

/* The metric whose step bounds this one between points, or RB_METRICS if none does. */
RB_CONSTANT rb_metric rb_tree_step(rb_metric metric) {
    if (metric == RB_CITYBLOCK) return RB_CITYBLOCK;
    if (metric == RB_CHEBYSHEV || metric == RB_MINKOWSKI) return RB_CHEBYSHEV;
    bool sums_squares = metric == RB_EUCLIDEAN || metric == RB_SQEUCLIDEAN ||
                        metric == RB_HAVERSINE || rb_metric_normalises(metric);
    return sums_squares ? RB_SQEUCLIDEAN : RB_METRICS;
}

/* Rows of an operand. A point is a row as the direct kernel takes it, or a place on the unit
 * sphere.
 */
typedef struct {
    rb_view points;
    rb_row_stats *stats; /* NULL for a metric that needs none */
    uint64_t *order;     /* room to sort them; the low halves become row numbers */
} rb_points;

/* A node's left child follows it, and the right one follows the left one's subtree. */
typedef struct {
    rb_metric metric;
    double p;
    rb_span cols; /* of the result, that the rows of `b` stand for */
    rb_points b;

    rb_view leaves;      /* a row for each leaf and axis, with an entry for each point */
    int32_t *rows;       /* of B, for each point of each leaf; -1 fills up the last */
    rb_view boxes;       /* a row for each node: its least coordinates, and then its greatest */
    int32_t *first_rows; /* each node's lowest */
    void *sort_space;    /* of the table's sort_bytes() */

    /* Set by building it. Rows with NaN are left out. */
    int64_t leaf_count;
    double widest_longitude;
} rb_tree;

/* Finds the candidates of some rows of A: all that are within the limit, in ascending order, or
 * under a `top` the nearest of those that beat the row's bound. */
typedef struct {
    rb_tree tree;
    rb_selection selection;
    rb_block block; /* of the result */
    rb_points a;
    const rb_neighbour *bounds;
    int64_t most_effort; /* after which a row is given up */
    int64_t step;        /* only each such row is searched */

    /* A line for each row. One that is too short is only counted. */
    rb_view values;
    int32_t *columns, *counts;
    int64_t tried_length; /* if above 0, only the rows are searched whose counts exceed it */
} rb_tree_search;

/* Like all of a search, these use the compute stream. */
struct rb_tree_table {
    struct {
        double effort, sorted_point; /* a unit of effort, and a point on one level of the tree */
    } costs;                         /* in operations of the direct kernel on f32 */
    int64_t (*sort_bytes)(int64_t rows); /* NULL if `order` is room enough */

    rb_status (*put_on_sphere)(rb_device *device, rb_points places);
    rb_status (*build)(rb_device *device, rb_tree *tree);
    /* `effort`, unless it is NULL, is that of all rows, and ready on return. */
    rb_status (*search)(rb_device *device, const rb_tree_search *search, int64_t *effort);
};

/* The leaves of a node's left child. */
RB_INLINE int64_t rb_left_leaves(int64_t leaves) {
    return (leaves + 1) / 2;
}

RB_INLINE bool rb_point_has_nan(rb_view points, int64_t row) {
    bool has_nan = false;
    for (int64_t axis = 0; axis < points.cols; axis++)
        has_nan |= isnan(rb_view_get(points, row, axis));
    return has_nan;
}

/* Whether a row with that count from an earlier pass is to be searched. */
RB_INLINE bool rb_search_is_due(const rb_tree_search *search, int64_t row) {
    if (search->tried_length == 0) return true;
    return search->counts[row] > search->tried_length && search->counts[row] != RB_GAVE_UP;
}
