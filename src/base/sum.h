/* Sums and means held as two doubles, for about 106 bits of precision. */
#pragma once

#include "base/common.h"

#include <math.h>

typedef struct {
    double high, low;
} rb_sum;

/* Knuth's two-sum: `low` gathers exactly what `high` rounds away. */
RB_INLINE rb_sum rb_sum_add(rb_sum sum, double value) {
    double high = sum.high + value, taken = high - sum.high;
    sum.low += (sum.high - (high - taken)) + (value - taken);
    sum.high = high;
    return sum;
}

RB_INLINE rb_sum rb_sum_merge(rb_sum a, rb_sum b) {
    a = rb_sum_add(a, b.high);
    rb_sum merged = {a.high, 0};
    return rb_sum_add(merged, a.low + b.low);
}

/* The mean of equal values is that value with nothing left over, so a constant row centres to 0. */
RB_INLINE rb_sum rb_sum_mean(rb_sum sum, double count) {
    rb_sum mean = {sum.high / count, 0};
    mean.high += (fma(-mean.high, count, sum.high) + sum.low) / count;
    mean.low = (fma(-mean.high, count, sum.high) + sum.low) / count;
    return mean;
}
