/* A lock-free union-find over the rows. Shared by the CPU and the GPU.
 *
 * A row's entry is how far above it its parent lies, so zeros are a forest of single rows, and a
 * root is its tree's lowest row. An entry only ever changes to another ancestor, so a stale read
 * does no harm: it can only make two linked rows look apart, and the compare-and-swap sees that. */
#pragma once

#include "kernels/search.h"

#ifdef __CUDA_ARCH__
#define RB_LOAD(entry) (entry)
#define RB_STORE(entry, value) ((entry) = (value))
#define RB_SET_IF_ZERO(entry, value) (int64_t) atomicCAS((unsigned long long *)&(entry), 0, value)
#else
#define RB_LOAD(entry) __atomic_load_n(&(entry), __ATOMIC_RELAXED)
#define RB_STORE(entry, value) __atomic_store_n(&(entry), value, __ATOMIC_RELAXED)
#define RB_SET_IF_ZERO(entry, value) __sync_val_compare_and_swap(&(entry), 0, value)
#endif

/* Halves the path as it goes. */
RB_INLINE int64_t rb_root_of(int64_t *forest, int64_t row) {
    for (int64_t up; (up = RB_LOAD(forest[row])) != 0;) {
        int64_t further = RB_LOAD(forest[row - up]);
        if (further == 0) return row - up;
        RB_STORE(forest[row], up + further);
        row -= up + further;
    }
    return row;
}

/* Joins the trees of two rows, and returns an ancestor of both. */
RB_INLINE int64_t rb_link(int64_t *forest, int64_t one, int64_t other) {
    for (;;) {
        one = rb_root_of(forest, one);
        other = rb_root_of(forest, other);
        int64_t low = rb_min(one, other), high = rb_max(one, other);
        int64_t up = low == high ? 0 : RB_SET_IF_ZERO(forest[high], high - low);
        if (up == 0) return low;
        one = low;
        other = high - up;
    }
}

#ifdef __cplusplus
extern "C" {
#endif
rb_status rb_cuda_load_forest(rb_context *ctx);
rb_status rb_cuda_link(rb_device *device, int64_t *forest, const rb_candidates *candidates);
/* `flag` is a word on the device. */
rb_status rb_cuda_spans_trees(rb_device *device, int64_t *forest, rb_block block, int64_t *flag,
                              bool *spans);
#ifdef __cplusplus
}
#endif
