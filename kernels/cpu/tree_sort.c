/* Sorts points into the order of a k-d tree. */
#include "base/context.h"
#include "base/random.h"
#include "kernels/cpu/tree.h"
#include "kernels/tree_nodes.h"

enum { LEAST_POINTS_FOR_A_TASK = 8192 };

/* Quickselect: moves the `rank` least of the distinct words to the front. */
static void select_least(uint64_t *words, int64_t count, int64_t rank) {
    for (uint64_t turn = 0; rank > 0 && rank < count; turn++) {
        uint64_t one = words[rb_random(count, 3 * turn) % count],
                 two = words[rb_random(count, 3 * turn + 1) % count],
                 three = words[rb_random(count, 3 * turn + 2) % count];
        uint64_t pivot = (one < two) == (two < three)   ? two
                         : (two < one) == (one < three) ? one
                                                        : three;
        int64_t less = 0;
        for (int64_t at = 0; at < count; at++) { /* with no branch to mispredict */
            uint64_t word = words[at];
            words[at] = words[less];
            words[less] = word;
            less += word < pivot;
        }
        if (rank < less) {
            count = less;
        } else {
            words += less;
            count -= less;
            rank -= less;
        }
    }
}

/* The word sorts by the coordinate, and then by the row, which keeps equal points in order. */
RB_INLINE void set_keys(rb_type type, rb_view points, rb_side_of_box along, uint64_t *order,
                        int64_t count) {
    double scale = rb_scale_of_side(along);
    for (int64_t at = 0; at < count; at++) {
        uint32_t row = (uint32_t)order[at], bits;
        double entry = rb_load_entry(points.data, type, row * points.row_stride + along.axis);
        float key = (float)((entry - along.low) * scale);
        memcpy(&bits, &key, sizeof bits);
        bits ^= bits >> 31 ? UINT32_MAX : UINT32_C(1) << 31;
        order[at] = (uint64_t)bits << 32 | row;
    }
}

/* A run that is asked to stop leaves the rest unsorted.
 * NOLINTNEXTLINE(misc-no-recursion): each level halves the count */
static void sort_node(const rb_context *ctx, rb_view points, uint64_t *order, int64_t count,
                      int64_t leaf_points, int level) {
    if (count <= leaf_points || (count >= LEAST_POINTS_FOR_A_TASK && rb_stop_cause(ctx))) return;
    rb_side_of_box along = rb_widest_side(points, order, count, level);
    if (points.type == RB_F32)
        set_keys(RB_F32, points, along, order, count);
    else
        set_keys(RB_F64, points, along, order, count);
    int64_t left = rb_left_leaves(rb_ceil_div(count, leaf_points)) * leaf_points;
    select_least(order, count, left);
#pragma omp task if (count >= LEAST_POINTS_FOR_A_TASK)
    sort_node(ctx, points, order, left, leaf_points, level + 1);
    sort_node(ctx, points, order + left, count - left, leaf_points, level + 1);
}

int64_t rb_cpu_sort_points(const rb_device *device, rb_points points, int64_t leaf_points) {
    int64_t count = 0;
    for (int64_t row = 0; row < points.points.rows; row++)
        if (!rb_point_has_nan(points.points, row)) points.order[count++] = row;
#pragma omp parallel num_threads(count < LEAST_POINTS_FOR_A_TASK ? 1 : device->threads)
#pragma omp single
    sort_node(device->ctx, points.points, points.order, count, leaf_points, 0);
    return count;
}
