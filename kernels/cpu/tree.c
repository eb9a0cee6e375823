/* Builds the k-d tree, and shares a search out among the threads. */
#include "kernels/cpu/tree.h"

#include "kernels/cpu/cpu.h"
#include "kernels/tree_nodes.h"

/* Rows that are searched one after another lie close together, so they meet the same nodes. */
enum { NEIGHBOURING_ROWS = 64 };

static rb_status put_on_sphere(rb_device *device, rb_points places) {
#pragma omp parallel for num_threads(rb_cpu_threads_for(device, 16 * places.points.rows))
    for (int64_t row = 0; row < places.points.rows; row++) rb_put_on_sphere(places, row);
    return RB_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level halves the count */
static void bound_node(const rb_tree *tree, int64_t node, rb_span leaves) {
    if (leaves.count == 1) {
        rb_bound_leaf(tree, node, leaves.first);
        return;
    }
    int64_t half = rb_left_leaves(leaves.count);
    bound_node(tree, node + 1, (rb_span){leaves.first, half});
    bound_node(tree, node + 2 * half, (rb_span){leaves.first + half, leaves.count - half});
    rb_bound_children(tree, node, leaves.count);
}

static rb_status build(rb_device *device, rb_tree *tree) {
    int64_t count = rb_cpu_sort_points(device, tree->b, RB_LEAF_POINTS);
    tree->leaf_count = rb_ceil_div(count, RB_LEAF_POINTS);
#pragma omp parallel for num_threads(rb_cpu_threads_on(device, tree->b.points))
    for (int64_t place = 0; place < tree->leaf_count * RB_LEAF_POINTS; place++)
        rb_fill_leaf_place(tree, tree->b.order, place, count);
    if (count > 0) bound_node(tree, 0, (rb_span){0, tree->leaf_count});
    for (int64_t row = 0; tree->metric == RB_HAVERSINE && row < tree->b.points.rows; row++) {
        double longitude = fabs(tree->b.stats[row].place.longitude);
        if (isfinite(longitude)) tree->widest_longitude = fmax(tree->widest_longitude, longitude);
    }
    return RB_OK;
}

static rb_status search(rb_device *device, const rb_tree_search *call, int64_t *effort) {
    int64_t rows = call->block.rows.count, sum = 0;
    int32_t *counts = call->counts;
    for (int64_t row = 0; row < rows; row++)
        if (!call->tried_length || !rb_search_is_due(call, row)) counts[row] = 0;
    int64_t count = call->step > 1 ? rb_ceil_div(rows, call->step)
                                   : rb_cpu_sort_points(device, call->a, NEIGHBOURING_ROWS);
#pragma omp parallel for schedule(dynamic, NEIGHBOURING_ROWS) reduction(+ : sum) num_threads(count > NEIGHBOURING_ROWS ? device->threads : 1)
    for (int64_t at = 0; at < count; at++) {
        int64_t row = call->step > 1 ? at * call->step : (uint32_t)call->a.order[at];
        bool is_settled = call->tried_length > 0 && counts[row] == 0;
        if (is_settled || call->tree.leaf_count == 0 || rb_point_has_nan(call->a.points, row))
            continue;
        sum += (call->a.points.type == RB_F32 ? rb_cpu_search_tree_f32
                                              : rb_cpu_search_tree_f64)(call, row);
    }
    if (effort) *effort = sum;
    return RB_OK;
}

/* The costs were measured on two EPYC cores. */
const rb_tree_table rb_cpu_tree = {{70, 400}, NULL, put_on_sphere, build, search};
