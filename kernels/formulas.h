/* The steps and finishes that are too long for the table in metrics.h, and that table as code. */
#pragma once

#include "base/operations.h"
#include "kernels/real.h"
#include "kernels/row_stats.h"

/* Nothing over nothing is 0. */
RB_GENERIC real rb_ratio(real part, real whole) {
    return part / (part == 0 ? 1 : whole);
}

/* For a step that loses sight of a NaN. A sum of squares does not. */
RB_GENERIC real rb_unless_nan(real value, const rb_row_stats *x, const rb_row_stats *y) {
    return isnan(x->squares + y->squares) ? (real)NAN : value;
}

/* Above p = 1 the sum is in units of the largest difference so far, so it cannot overflow. Below,
 * a power lies nearer to 1 than its base, and needs no such care. */
RB_GENERIC real rb_add_power(real sum, real *largest, real difference, real p) {
    real unit = p < 1 ? 1 : *largest;
    bool is_new_unit = (p >= 1) & (difference > unit);
    real ratio = (is_new_unit ? unit : difference) / (is_new_unit ? difference : unit);
    real power = rb_power(ratio, p);
    power = difference == unit ? 1 : power; /* also for 0 / 0, and for two infinities */
    *largest = is_new_unit ? difference : unit;
    return is_new_unit ? fma(sum, power, (real)1) : sum + power;
}

RB_GENERIC real rb_minkowski(real sum, real unit, double p) {
    return (real)(unit * pow((double)sum, 1 / p));
}

/* Half the squared distance of two unit rows. That equals 1 - a.b, but does not cancel where the
 * rows are nearly parallel. */
RB_GENERIC real rb_cosine(real squared_distance) {
    return squared_distance > 4 ? 2 : squared_distance / 2;
}

RB_GENERIC real rb_relative_difference(real a, real b) {
    real scale = fabs(a) + fabs(b) < (real)INFINITY ? 1 : (real)0.5;
    return rb_ratio(fabs(scale * a - scale * b), scale * fabs(a) + scale * fabs(b));
}

/* 2 (a log(a / m) + b log(b / m)), where m is their mean. Each half has its linear part taken out,
 * so rows that are close lose nothing to cancellation. */
RB_GENERIC real rb_divergence(real a, real b) {
    real gap = rb_ratio(fabs(a - b), a + b), up = 1 + gap, down = 1 - gap;
    real halves = fma(up, rb_log(up), 1 - up) + fma(down, rb_log(down), 1 - down);
    return (a + b) * rb_larger((real)0, halves);
}

/* The columns where just one row is true, over those plus `shared`. */
RB_GENERIC real rb_mismatch(real both, real shared, const rb_row_stats *x, const rb_row_stats *y) {
    real one = ((real)x->squares - both) + ((real)y->squares - both);
    return rb_ratio(one, one + shared);
}

RB_INLINE double rb_haversine(rb_place x, rb_place y) {
    double north = sin(fabs(x.latitude / 2 - y.latitude / 2));
    double east = sin(fabs(x.longitude / 2 - y.longitude / 2));
    double scale = fabs(north) + fabs(east) < 0x1p-400 ? 0x1p600 : 1; /* squares would underflow */
    north *= scale;
    east *= scale;
    double squared = fma(x.cosine * y.cosine, east * east, north * north);
    double half_chord = sqrt(squared < 0 ? 0 : squared) / scale;
    return 2 * asin(half_chord > 1 ? 1 : half_chord);
}

/* The sum is a count, held in the bits of a `real`. */
RB_GENERIC real rb_add_differing_bits(real sum, real a, real b) {
    rb_set_word(&sum, rb_word_of(sum) + rb_count_ones(rb_word_of(a) ^ rb_word_of(b)));
    return sum;
}

/* The `p` of a pair's steps. */
RB_INLINE double rb_step_parameter(rb_metric metric, double p, const rb_row_stats *x,
                                   const rb_row_stats *y) {
    if (!rb_metric_has(metric, RB_PAIR_SCALE)) return p;
    return x->scale < 0x1p-64 || y->scale < 0x1p-64 ? 0x1p-64 : 1;
}

RB_GENERIC real rb_step_sum(rb_metric metric, real sum, real *other, real a, real b, real p) {
#define RB_METRIC_STEP(which, name, preparation, traits, step, finish)                             \
    if (metric == (which)) return step;
    RB_FOR_EACH_METRIC(RB_METRIC_STEP)
    return sum;
}

/* The step of a metric under RB_SUBTRACTS, for entries that are split into the nearest double and
 * the rest. Where the nearest doubles cancel, their sum or difference is exact. */
RB_GENERIC real rb_step_split(rb_metric metric, real sum, real *other, real a, real a_rest, real b,
                              real b_rest, real p) {
    real difference = (a - b) + (a_rest - b_rest);
    if (metric == RB_CANBERRA) return sum + rb_ratio(fabs(difference), fabs(a) + fabs(b));
    if (metric != RB_BRAYCURTIS) return rb_step_sum(metric, sum, other, difference, (real)0, p);
    *other += p * fabs((a + b) + (a_rest + b_rest));
    return sum + p * fabs(difference);
}

RB_GENERIC real rb_finish_sum(rb_metric metric, real sum, real other, double p, real depth,
                              const rb_row_stats *x, const rb_row_stats *y) {
#define RB_METRIC_FINISH(which, name, preparation, traits, step, finish)                           \
    if (metric == (which)) return finish;
    RB_FOR_EACH_METRIC(RB_METRIC_FINISH)
    return sum;
}
