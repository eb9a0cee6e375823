/* The root of Jensen and Shannon's divergence between two rows of shares. */
#include "ops/pairwise/metric.h"

static void add(rb_plain_sums *sums, const rb_plain_term *term) {
    rb_wide smaller = fmin(term->a, term->b), larger = fmax(term->a, term->b);
    rb_wide gap = (larger - smaller) / (term->a + term->b);
    if (larger != 0) sums->sum += larger * log1p(gap) + (gap < 1 ? smaller * log1p(-gap) : 0);
}

static rb_plain_value finish(rb_plain_sums sums, const rb_job *job) {
    return rb_plain_number(job, sqrt(fmax(sums.sum, 0) / 2), 1);
}

const rb_plain_metric rb_metric_jensenshannon = {add, finish};
