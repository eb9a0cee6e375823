/* Builds the k-d tree, and shares a search out among the threads. */
#include "kernels/cpu/tree.h"

#include "kernels/cpu/cpu.h"

/* Rows that are searched one after another lie close together, so they meet the same nodes. */
enum { NEIGHBOURING_ROWS = 64 };

static rb_status put_on_sphere(rb_device *device, rb_points places) {
#pragma omp parallel for num_threads(rb_cpu_threads_for(device, 16 * places.points.rows))
    for (int64_t row = 0; row < places.points.rows; row++) {
        rb_place place = places.stats[row].place;
        rb_view_set(places.points, row, 0, place.cosine * cos(place.longitude));
        rb_view_set(places.points, row, 1, place.cosine * sin(place.longitude));
        rb_view_set(places.points, row, 2, sin(place.latitude));
    }
    return RB_OK;
}

static void fill_leaf(const rb_tree *tree, int64_t leaf, int64_t count) {
    rb_view points = tree->b.points;
    for (int at = 0; at < RB_LEAF_POINTS; at++) {
        int64_t place = leaf * RB_LEAF_POINTS + at;
        int32_t row = tree->rows[place] = place < count ? (int32_t)tree->b.order[place] : -1;
        for (int64_t axis = 0; axis < points.cols; axis++)
            rb_view_set(tree->leaves, leaf * points.cols + axis, at,
                        row < 0 ? NAN : rb_view_get(points, row, axis));
    }
}

static void bound_leaf(const rb_tree *tree, int64_t node, int64_t leaf) {
    int64_t axes = tree->b.points.cols;
    for (int64_t axis = 0; axis < axes; axis++) {
        double low = INFINITY, high = -INFINITY;
        for (int at = 0; at < RB_LEAF_POINTS; at++) {
            double entry = rb_view_get(tree->leaves, leaf * axes + axis, at);
            low = entry < low ? entry : low;
            high = entry > high ? entry : high;
        }
        rb_view_set(tree->boxes, node, axis, low);
        rb_view_set(tree->boxes, node, axes + axis, high);
    }
    int32_t *first = &tree->first_rows[node], *rows = tree->rows + leaf * RB_LEAF_POINTS;
    *first = rows[0];
    for (int at = 1; at < RB_LEAF_POINTS && rows[at] >= 0; at++)
        *first = (int32_t)rb_min(*first, rows[at]);
}

/* NOLINTNEXTLINE(misc-no-recursion): each level halves the count */
static void bound_node(const rb_tree *tree, int64_t node, rb_span leaves) {
    if (leaves.count == 1) {
        bound_leaf(tree, node, leaves.first);
        return;
    }
    int64_t half = rb_left_leaves(leaves.count), left = node + 1, right = node + 2 * half;
    bound_node(tree, left, (rb_span){leaves.first, half});
    bound_node(tree, right, (rb_span){leaves.first + half, leaves.count - half});
    for (int64_t at = 0; at < tree->boxes.cols; at++) {
        double one = rb_view_get(tree->boxes, left, at),
               other = rb_view_get(tree->boxes, right, at);
        bool is_low = at < tree->b.points.cols;
        rb_view_set(tree->boxes, node, at, (one < other) == is_low ? one : other);
    }
    tree->first_rows[node] = (int32_t)rb_min(tree->first_rows[left], tree->first_rows[right]);
}

static rb_status build(rb_device *device, rb_tree *tree) {
    int64_t count = rb_cpu_sort_points(device, tree->b, RB_LEAF_POINTS);
    tree->leaf_count = rb_ceil_div(count, RB_LEAF_POINTS);
#pragma omp parallel for num_threads(rb_cpu_threads_on(device, tree->b.points))
    for (int64_t leaf = 0; leaf < tree->leaf_count; leaf++) fill_leaf(tree, leaf, count);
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
        if (!call->tried_length || counts[row] <= call->tried_length || counts[row] == RB_GAVE_UP)
            counts[row] = 0;
    int64_t count = call->step > 1 ? rb_ceil_div(rows, call->step)
                                   : rb_cpu_sort_points(device, call->a, NEIGHBOURING_ROWS);
#pragma omp parallel for schedule(dynamic, NEIGHBOURING_ROWS) reduction(+ : sum) num_threads(count > NEIGHBOURING_ROWS ? device->threads : 1)
    for (int64_t at = 0; at < count; at++) {
        int64_t row = call->step > 1 ? at * call->step : (uint32_t)call->a.order[at];
        bool is_settled = call->tried_length > 0 && counts[row] == 0;
        if (is_settled || call->tree->leaf_count == 0 || rb_point_has_nan(call->a.points, row))
            continue;
        sum += (call->a.points.type == RB_F32 ? rb_cpu_search_tree_f32
                                              : rb_cpu_search_tree_f64)(call, row);
    }
    *effort = sum;
    return RB_OK;
}

const rb_tree_table rb_cpu_tree = {put_on_sphere, build, search};
