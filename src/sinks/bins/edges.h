/* The bins that were asked for. */
#pragma once

#include "job/sink.h"
#include "sinks/bins/counting.h"

enum { RB_COUNTS_DATASET, RB_EDGES_DATASET };

/* The job's `sink_params`. */
typedef struct {
    double low, high;
    int count;
    int64_t merged[]; /* on the first rank, once the job has finished: as in rb_histograms */
} rb_bins;

/* With the very arithmetic of numpy.linspace. */
static inline double rb_bin_edge(const rb_bins *bins, int number) {
    if (number == bins->count) return bins->high;
    return number * ((bins->high - bins->low) / bins->count) + bins->low;
}

/* Fills in the edges for rb_histograms. A value of the view's type lies in the same bin by these as
 * by the exact ones. */
void rb_bin_edges(const rb_bins *bins, rb_view edges);
