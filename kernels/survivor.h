/* A survivor's value, with the bits that the direct kernel gives it. For the CPU and the GPU. */
#pragma once

#include "kernels/formulas.h"
#include "kernels/rescue.h"
#include "kernels/search.h"

/* The filter's metrics have just these two steps. */
RB_INLINE bool rb_survivor_sums_differences(const rb_filter *filter) {
    return filter->margin.metric != RB_DOT;
}

RB_GENERIC real rb_survivor_step(bool sums_differences, real sum, real a, real b) {
    real unused = 0;
    return sums_differences ? rb_step_sum(RB_SQEUCLIDEAN, sum, &unused, a, b, unused)
                            : rb_step_sum(RB_DOT, sum, &unused, a, b, unused);
}

/* Stores survivor `at` of a row, given its sum. */
RB_GENERIC void rb_survivor_finish(const rb_filter *filter, int64_t row, int64_t at, int64_t col,
                                   real sum) {
    rb_view a = filter->a.exact, b = filter->b.exact;
    const rb_row_stats *x = &filter->a.stats[row], *y = &filter->b.stats[col];
    real value = sum, zero = 0;
#define RB_SURVIVOR_FINISH(which, ...)                                                             \
    if (rb_metric_has(which, RB_FILTERS) && filter->margin.metric == (which))                      \
        value = rb_finish_sum(which, sum, zero, 0, zero, x, y);
    RB_FOR_EACH_METRIC(RB_SURVIVOR_FINISH)
    if (filter->margin.metric == RB_EUCLIDEAN)
        rb_rescue_pair(&value, &zero, (const real *)a.data + row * a.row_stride, 1,
                       (const real *)b.data + col * b.row_stride, 1, a.cols,
                       RB_MARK_HUGE | RB_MARK_TINY, true, true);
    filter->columns[rb_view_at(filter->values, row, at)] = (int32_t)col;
    rb_view_set(filter->values, row, at, value);
}
