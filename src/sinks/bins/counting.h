/* Counting candidates into bins. Shared by the CPU and the GPU. */
#pragma once

#include "kernels/search.h"

#ifndef __cplusplus
typedef double real;
#endif
#include "kernels/real.h"

/* So many bins are first counted privately, by a thread or a thread block. With more, two values
 * rarely meet in one. */
enum { RB_PRIVATE_BINS = 8192 };

/* These rows have histograms of their own, which --verify can recompute. */
enum { RB_ROWS_APART = 4 };

typedef struct {
    int bins;
    const void *edges; /* of the values' type on a GPU, else f64. No bin holds its upper edge. */
    int64_t *counts;   /* the histogram of all other rows, and then one for each row apart */
    int64_t rows_apart[RB_ROWS_APART];
} rb_histograms;

RB_INLINE int64_t *rb_histogram_of_row(const rb_histograms *all, int64_t row) {
    for (int at = 0; at < RB_ROWS_APART; at++)
        if (row == all->rows_apart[at]) return all->counts + (int64_t)(at + 1) * all->bins;
    return all->counts;
}

/* For a value that lies in some bin. `scale` is the bins for each unit. It gives a guess, which
 * rounding rarely spoils. */
RB_GENERIC int rb_bin_of(const real *edges, int bins, real first_edge, real scale, real value) {
    real place = (value - first_edge) * scale;
    int low = place < (real)bins ? (int)place : bins - 1, high = bins;
    if (edges[low] <= value && value < edges[low + 1]) return low;
    for (low = 0; high - low > 1;) {
        int middle = (low + high) / 2;
        if (edges[middle] <= value)
            low = middle;
        else
            high = middle;
    }
    return low;
}

#ifdef __cplusplus
extern "C" {
#endif
rb_status rb_cpu_count_bins(rb_device *device, const rb_histograms *all,
                            const rb_candidates *candidates);
rb_status rb_cuda_count_bins(rb_device *device, const rb_histograms *all,
                             const rb_candidates *candidates);
rb_status rb_cuda_load_bins(rb_context *ctx);

#ifdef __cplusplus
}
#endif
