/* The metrics of products: cosine, correlation, which is that of centred rows, and dot. */
#include "ops/pairwise/metric.h"

static void add_angle(rb_plain_sums *sums, const rb_plain_term *term) {
    sums->sum += term->a * term->b;
    sums->second += term->a * term->a;
    sums->third += term->b * term->b;
}

/* The job rounds each entry of the unit rows, and their norms. The formula here cancels, but in
 * long double. */
static rb_plain_value finish_angle(rb_plain_sums sums, const rb_job *job) {
    rb_wide unit = rb_unit_roundoff(job->params.result_type);
    rb_wide distance = fmax(1 - sums.sum / sqrt(sums.second * sums.third), 0);
    rb_wide steps = 2 * (rb_wide)job->k + 16, own = steps * LDBL_EPSILON;
    rb_wide entries = 8 * unit * (sqrt(2 * (distance + own)) + 4 * unit);
    rb_wide norms = steps * DBL_EPSILON * steps * DBL_EPSILON;
    return (rb_plain_value){RB_IS_NUMBER, distance, 1,
                            steps * unit * distance + entries + norms + own};
}

static void add_product(rb_plain_sums *sums, const rb_plain_term *term) {
    sums->sum += term->a * term->b;
    sums->second += fabs(term->a * term->b);
}

static rb_plain_value finish_product(rb_plain_sums sums, const rb_job *job) {
    return rb_plain_number(job, sums.sum, sums.second);
}

const rb_plain_metric rb_metric_cosine = {add_angle, finish_angle};
const rb_plain_metric rb_metric_correlation = {add_angle, finish_angle};
const rb_plain_metric rb_metric_dot = {add_product, finish_product};
