/* The bins that were asked for, as the sink and its check share them. */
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

/* As in numpy.histogram: by numpy.linspace, and then rounded to the type of the values. So an edge
 * admits the very pairs that --within does. */
static inline double rb_bin_edge(const rb_bins *bins, rb_type type, int number) {
    double step = (bins->high - bins->low) / bins->count;
    double edge = number == bins->count ? bins->high : number * step + bins->low;
    return type == RB_F32 ? (float)edge : edge;
}

/* Fills in the edges for rb_histograms. The last is just past HI, since the last bin is closed. */
static inline void rb_bin_edges(const rb_bins *bins, rb_type type, rb_view edges) {
    for (int number = 0; number < bins->count; number++)
        rb_view_set(edges, 0, number, rb_bin_edge(bins, type, number));
    double last = rb_bin_edge(bins, type, bins->count);
    rb_view_set(edges, 0, bins->count,
                type == RB_F32 ? nextafterf((float)last, INFINITY) : nextafter(last, INFINITY));
}

/* Chooses the rows that get their own histograms. Every run of a job chooses the same, since its
 * histograms are merged with those of earlier runs. */
void rb_choose_rows_apart(const rb_job *job, int64_t *rows);

rb_status rb_check_bins(rb_check *check);
