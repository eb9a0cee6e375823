/* The stored bits in which two rows of integers differ. Its terms come as unsigned numbers. */
#include "ops/pairwise/metric.h"

static void add(rb_plain_sums *sums, const rb_plain_term *term) {
    sums->sum += __builtin_popcountll((uint64_t)term->a ^ (uint64_t)term->b);
}

static rb_status check_words(const rb_job *job) {
    const rb_source *a = job->inputs[RB_A].source, *b = job->inputs[RB_B].source;
    const rb_source *floats = rb_type_is_float(a->type) ? a : b;
    if (rb_type_is_float(floats->type))
        return rb_fail(job->ctx,
                       "bits compares the stored bits of integers, but %s holds floats (%s); "
                       "--metric hamming counts the columns that differ",
                       floats->name, rb_type_name(floats->type));
    if (rb_type_size(a->type) == rb_type_size(b->type)) return RB_OK;
    return rb_fail(job->ctx,
                   "bits compares integers at their stored width, but %s is %s and %s is %s; store "
                   "both in one type",
                   a->name, rb_type_name(a->type), b->name, rb_type_name(b->type));
}

const rb_plain_metric rb_metric_bits = {add, rb_finish_with_sum, check_words};
