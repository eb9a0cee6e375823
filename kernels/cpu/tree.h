/* The k-d tree on the CPU. */
#pragma once

#include "kernels/tree.h"

extern const rb_tree_table rb_cpu_tree;

/* Sorts the points into the order of a tree's leaves of `leaf_points`, and returns how many there
 * are. Those with NaN are left out. */
int64_t rb_cpu_sort_points(const rb_device *device, rb_points points, int64_t leaf_points);

/* Each searches one row, and returns the effort. */
int64_t rb_cpu_search_tree_f32(const rb_tree_search *search, int64_t row);
int64_t rb_cpu_search_tree_f64(const rb_tree_search *search, int64_t row);
