/* The metrics that count columns. To jaccard and dice, any entry but 0 is true. */
#include "ops/pairwise/metric.h"

static void add_unequal(rb_plain_sums *sums, const rb_plain_term *term) {
    sums->sum += term->a != term->b;
    sums->second++;
}

static void add_either(rb_plain_sums *sums, const rb_plain_term *term) {
    sums->sum += (term->a != 0) != (term->b != 0);
    sums->second += term->a != 0 || term->b != 0;
}

static void add_each(rb_plain_sums *sums, const rb_plain_term *term) {
    sums->sum += (term->a != 0) != (term->b != 0);
    sums->second += (term->a != 0) + (term->b != 0);
}

const rb_plain_metric rb_metric_hamming = {add_unequal, rb_finish_with_ratio};
const rb_plain_metric rb_metric_jaccard = {add_either, rb_finish_with_ratio};
const rb_plain_metric rb_metric_dice = {add_each, rb_finish_with_ratio};
