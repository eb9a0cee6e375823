#pragma once

#include "job/operation.h"

extern const rb_kernel rb_kernel_outer;

/* Under --center the workspace begins with the means of the tile's rows, then of its columns. */
static inline rb_sum *rb_take_means(rb_arena *workspace, int64_t rows, int64_t cols) {
    return rb_arena_take(workspace, (rows + cols) * (int64_t)sizeof(rb_sum));
}
