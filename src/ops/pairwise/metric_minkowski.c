/* Minkowski's distance, and its special cases. */
#include "ops/pairwise/metric.h"

static void add_square(rb_plain_sums *sums, const rb_plain_term *term) {
    sums->sum += (term->a - term->b) * (term->a - term->b);
}

static void add_difference(rb_plain_sums *sums, const rb_plain_term *term) {
    sums->sum += fabs(term->a - term->b);
}

static void keep_largest(rb_plain_sums *sums, const rb_plain_term *term) {
    if (fabs(term->a - term->b) > sums->sum) sums->sum = fabs(term->a - term->b);
}

/* A large p would overflow even a long double, so the sum is in units of the largest term. */
static void add_power(rb_plain_sums *sums, const rb_plain_term *term) {
    rb_wide difference = fabs(term->a - term->b), p = term->p;
    if (difference > sums->second) {
        sums->sum *= pow(sums->second / difference, p);
        sums->second = difference;
    }
    if (difference > 0) sums->sum += pow(difference / sums->second, p);
}

static rb_plain_value square_root(rb_plain_sums sums, const rb_job *job) {
    return rb_plain_number(job, sqrt(sums.sum), sqrt(sums.sum));
}

static rb_plain_value root(rb_plain_sums sums, const rb_job *job) {
    rb_wide p = job->params.p, value = sums.second * pow(sums.sum, 1 / p);
    rb_wide of_powers =
        fabs(log(value + LDBL_MIN)) * rb_unit_roundoff(job->params.result_type) * (p < 1);
    return (rb_plain_value){RB_IS_NUMBER, value, value,
                            expm1(2 * rb_summing_error(job) / fmin(p, 1) + of_powers) * value};
}

const rb_plain_metric rb_metric_euclidean = {add_square, square_root};
const rb_plain_metric rb_metric_sqeuclidean = {add_square, rb_finish_with_sum};
const rb_plain_metric rb_metric_cityblock = {add_difference, rb_finish_with_sum};
const rb_plain_metric rb_metric_chebyshev = {keep_largest, rb_finish_with_sum};
const rb_plain_metric rb_metric_minkowski = {add_power, root};
