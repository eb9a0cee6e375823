/* The steps that build a k-d tree, for the CPU and the GPU. Each node halves its points along their
 * widest axis. Any order gives the right result, so the axis is a guess and the keys are rounded.
 */
#pragma once

#include "kernels/tree.h"

typedef struct {
    int64_t axis;
    double low, width;
} rb_side_of_box;

/* From a sample of the points that `order` lists. If that is one point, the axes take turns. */
RB_INLINE rb_side_of_box rb_widest_side(rb_view points, const uint64_t *order, int64_t count,
                                        int level) {
    enum { SAMPLED = 12 };
    int64_t any = level % points.cols;
    rb_side_of_box widest = {any, rb_view_get(points, (uint32_t)order[0], any), 0};
    for (int64_t axis = 0; axis < points.cols; axis++) {
        double low = INFINITY, high = -INFINITY;
        for (int at = 0; at < SAMPLED; at++) {
            double entry = rb_view_get(points, (uint32_t)order[at * count / SAMPLED], axis);
            low = entry < low ? entry : low;
            high = entry > high ? entry : high;
        }
        rb_side_of_box own = {axis, low, high - low};
        if (own.width > widest.width && isfinite(own.width)) widest = own;
    }
    return widest;
}

RB_INLINE double rb_scale_of_side(rb_side_of_box side) {
    return side.width > 0x1p-1000 ? 1 / side.width : 1;
}

/* Puts a point into its leaf, or NaN from place `count` on. */
RB_INLINE void rb_fill_leaf_place(const rb_tree *tree, const uint64_t *order, int64_t place,
                                  int64_t count) {
    rb_view points = tree->b.points;
    int32_t row = tree->rows[place] = place < count ? (int32_t)order[place] : -1;
    for (int64_t axis = 0; axis < points.cols; axis++)
        rb_view_set(tree->leaves, place / RB_LEAF_POINTS * points.cols + axis,
                    place % RB_LEAF_POINTS, row < 0 ? NAN : rb_view_get(points, row, axis));
}

RB_INLINE void rb_bound_leaf(const rb_tree *tree, int64_t node, int64_t leaf) {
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
    const int32_t *rows = tree->rows + leaf * RB_LEAF_POINTS;
    int64_t first = rows[0];
    for (int at = 1; at < RB_LEAF_POINTS && rows[at] >= 0; at++) first = rb_min(first, rows[at]);
    tree->first_rows[node] = (int32_t)first;
}

/* For a node of so many leaves, whose children are bounded. */
RB_INLINE void rb_bound_children(const rb_tree *tree, int64_t node, int64_t leaves) {
    int64_t left = node + 1, right = node + 2 * rb_left_leaves(leaves);
    for (int64_t at = 0; at < tree->boxes.cols; at++) {
        double one = rb_view_get(tree->boxes, left, at),
               other = rb_view_get(tree->boxes, right, at);
        bool is_low = at < tree->b.points.cols;
        rb_view_set(tree->boxes, node, at, (one < other) == is_low ? one : other);
    }
    tree->first_rows[node] = (int32_t)rb_min(tree->first_rows[left], tree->first_rows[right]);
}

RB_INLINE void rb_put_on_sphere(rb_points places, int64_t row) {
    rb_place place = places.stats[row].place;
    rb_view_set(places.points, row, 0, place.cosine * cos(place.longitude));
    rb_view_set(places.points, row, 1, place.cosine * sin(place.longitude));
    rb_view_set(places.points, row, 2, sin(place.latitude));
}
