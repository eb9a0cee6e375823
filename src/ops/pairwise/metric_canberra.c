/* Differences relative to the entries: each by itself, or all together. */
#include "ops/pairwise/metric.h"

static void add_ratio(rb_plain_sums *sums, const rb_plain_term *term) {
    if (term->a != term->b) sums->sum += fabs(term->a - term->b) / (fabs(term->a) + fabs(term->b));
}

static void add_both(rb_plain_sums *sums, const rb_plain_term *term) {
    sums->sum += fabs(term->a - term->b);
    sums->second += fabs(term->a + term->b);
}

const rb_plain_metric rb_metric_canberra = {add_ratio, rb_finish_with_sum};
const rb_plain_metric rb_metric_braycurtis = {add_both, rb_finish_with_ratio};
