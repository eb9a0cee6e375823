/* From the product of two coded rows to what the direct kernel would store. */
#pragma once

#include "kernels/cuda/cuda.h"

#include "kernels/formulas.h"

/* `sum` is that of the panels before. */
template <typename real>
static __device__ real add_coded(rb_metric metric, rb_code_kind kind, real sum, int product,
                                 double norms) {
    double own = rb_coded_sum(metric, kind, product, norms);
    if (kind != RB_STORED_CODE) return sum + (real)own;
    rb_set_word(&sum, rb_word_of(sum) + (unsigned)own);
    return sum;
}

template <typename real>
static __device__ real finish_coded(rb_metric metric, real sum, int64_t depth,
                                    const rb_row_stats *x, const rb_row_stats *y) {
#define RB_CODED_FINISH(which, ...)                                                                \
    if (rb_metric_has(which, RB_CODES) && metric == (which))                                       \
        return rb_finish_sum(which, sum, (real)0, 0, (real)depth, x, y);
    RB_FOR_EACH_METRIC(RB_CODED_FINISH)
    return sum;
}
