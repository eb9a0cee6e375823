/* The host's part of a metric: its textbook formula, in long double, whose range makes scaling
 * needless. Each row of kernels/metrics.h has one, in a file metric_NAME.c. */
#pragma once

#include "verify/check.h"

#include <tgmath.h>

/* All zeros before a pair's first term. */
typedef struct {
    rb_wide sum, second, third;
} rb_plain_sums;

/* One column of two rows. Under RB_CENTRED or RB_AS_SHARES the rows are already centred, or scaled
 * to sum to 1. */
typedef struct {
    rb_wide a, b;
    int64_t col; /* counts from 0, at least among the first two */
    double p;
} rb_plain_term;

typedef struct {
    void (*add)(rb_plain_sums *sums, const rb_plain_term *term);
    rb_plain_value (*finish)(rb_plain_sums sums, const rb_job *job);
    /* Optional. They refuse operands that the metric is not for: by kind, and by value. */
    rb_status (*check_operands)(const rb_job *job);
    rb_status (*inspect)(rb_job *job);
} rb_plain_metric;

#define RB_DECLARE_METRIC(which, name, ...) extern const rb_plain_metric rb_metric_##name;
RB_FOR_EACH_METRIC(RB_DECLARE_METRIC)

static inline const rb_plain_metric *rb_plain_metric_of(const rb_job *job) {
#define RB_PLAIN_METRIC(which, name, ...) &rb_metric_##name,
    static const rb_plain_metric *const metrics[] = {RB_FOR_EACH_METRIC(RB_PLAIN_METRIC)};
    return metrics[job->params.metric];
}

/* The relative error that a sum over the job's columns may have. */
static inline rb_wide rb_summing_error(const rb_job *job) {
    return (2 * job->k + 16) * (rb_wide)rb_unit_roundoff(job->params.result_type);
}

/* A value that may be off by that error of `size`. */
static inline rb_plain_value rb_plain_number(const rb_job *job, rb_wide value, rb_wide size) {
    return (rb_plain_value){RB_IS_NUMBER, value, size, rb_summing_error(job) * size};
}

/* Two common finishes: the sum itself, and the sum over the second, where 0 / 0 is 0. */
static inline rb_plain_value rb_finish_with_sum(rb_plain_sums sums, const rb_job *job) {
    return rb_plain_number(job, sums.sum, sums.sum);
}

static inline rb_plain_value rb_finish_with_ratio(rb_plain_sums sums, const rb_job *job) {
    rb_wide ratio = sums.sum == 0 ? 0 : sums.sum / sums.second;
    return rb_plain_number(job, ratio, ratio);
}
