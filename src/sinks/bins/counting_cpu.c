#include "sinks/bins/counting.h"

#include "kernels/cpu/cpu.h"

static void count_line(const rb_histograms *all, const rb_candidates *candidates, int64_t line,
                       int64_t *private_counts) {
    rb_candidate_line own = rb_candidate_line_at(candidates, line);
    const double *edges = all->edges, first = edges[0], end = edges[all->bins];
    double scale = all->bins / (end - first);
    int64_t *counts = rb_histogram_of_row(all, own.row);
    bool is_private = private_counts && counts == all->counts;
    for (int64_t at = 0; at < own.count; at++) {
        double value = candidates->values.type == RB_F32 ? ((const float *)own.values)[at]
                                                         : ((const double *)own.values)[at];
        if (!(value >= first && value < end) ||
            !rb_selection_admits(&candidates->selection, own.row,
                                 rb_candidate_col(candidates, line, at)))
            continue;
        int bin = rb_bin_of(edges, all->bins, first, scale, value);
        if (is_private)
            private_counts[bin]++;
        else
            __atomic_fetch_add(&counts[bin], 1, __ATOMIC_RELAXED);
    }
}

rb_status rb_cpu_count_bins(rb_device *device, const rb_histograms *all,
                            const rb_candidates *candidates) {
    int private_bins = all->bins <= RB_PRIVATE_BINS ? all->bins : 0;
#pragma omp parallel num_threads(rb_cpu_threads_on(device, candidates->values))
    {
        int64_t counts[RB_PRIVATE_BINS];
        memset(counts, 0, private_bins * sizeof *counts);
#pragma omp for schedule(dynamic, 8) nowait
        for (int64_t line = 0; line < candidates->values.rows; line++)
            count_line(all, candidates, line, private_bins ? counts : NULL);
        for (int bin = 0; bin < private_bins; bin++)
            if (counts[bin]) __atomic_fetch_add(&all->counts[bin], counts[bin], __ATOMIC_RELAXED);
    }
    return RB_OK;
}
