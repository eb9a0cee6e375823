/* The metrics. One row of this table defines a metric for the CPU and the GPU, in every mode.
 * Its file in src/ops/pairwise has the textbook formula that --verify tests it against. */
#pragma once

#include "base/common.h"

/* What is done to a row before it is compared; row_stats.h does it. */
typedef enum {
    RB_AS_STORED,
    RB_AS_UNIT,   /* divided by its norm */
    RB_CENTRED,   /* less its mean, and then divided by its norm */
    RB_AS_SHARES, /* divided by its sum */
    RB_AS_TRUTHS, /* 1 for anything but 0 */
    RB_AS_WORDS,  /* its stored bytes, side by side in words as wide as a sum */
    RB_AS_PLACE,  /* a latitude and a longitude, kept in the row's statistics */
} rb_preparation;

enum {
    RB_TWO_SUMS = 1,   /* the step also keeps `*other` */
    RB_COSTLY = 2,     /* the step or the finish takes dozens of instructions */
    RB_SQUARES = 4,    /* the finish reads the statistics' `squares` */
    RB_PAIR_SCALE = 8, /* the step's `p` is a factor that keeps this pair's sums in range */
    RB_COUNTS = 16,    /* infinity is a value like any other */
    RB_SIMILARITY = 32,
    RB_FILTERS = 64,    /* margin.h can bound it by a product */
    RB_SUBTRACTS = 128, /* stored entries, so 64-bit integers may need rb_step_split() */
    RB_CODES = 256,     /* code_choice.c has a code by which a product gives the sum */
};

/* X(enumerator, name, preparation, traits, step, finish)
 *
 * The step gives the new `sum` from the old one, the entries `a` and `b`, and `p`. Two zeros must
 * leave it as it is, since operands are padded with them. The finish gives the value from `sum`,
 * `other`, `p`, the `depth`, and the rows' statistics `x` and `y`. Longer formulas are in
 * formulas.h. */
/* clang-format off */
#define RB_FOR_EACH_METRIC(X)                                                                      \
    X(RB_EUCLIDEAN, euclidean, RB_AS_STORED, RB_SUBTRACTS | RB_FILTERS | RB_CODES,                 \
      fma(a - b, a - b, sum), rb_root(sum))                                                        \
    X(RB_SQEUCLIDEAN, sqeuclidean, RB_AS_STORED, RB_SUBTRACTS | RB_FILTERS | RB_CODES,             \
      fma(a - b, a - b, sum), sum)                                                                 \
    X(RB_CITYBLOCK, cityblock, RB_AS_STORED, RB_SUBTRACTS | RB_CODES,                              \
      sum + fabs(a - b), sum)                                                                      \
    X(RB_CHEBYSHEV, chebyshev, RB_AS_STORED, RB_SUBTRACTS | RB_SQUARES,                            \
      rb_larger(sum, fabs(a - b)), rb_unless_nan(sum, x, y))                                       \
    X(RB_MINKOWSKI, minkowski, RB_AS_STORED, RB_SUBTRACTS | RB_TWO_SUMS | RB_COSTLY,               \
      rb_add_power(sum, other, fabs(a - b), p), rb_minkowski(sum, other, p))                       \
    X(RB_COSINE, cosine, RB_AS_UNIT, RB_FILTERS,                                                   \
      fma(a - b, a - b, sum), rb_cosine(sum))                                                      \
    X(RB_CORRELATION, correlation, RB_CENTRED, RB_FILTERS,                                         \
      fma(a - b, a - b, sum), rb_cosine(sum))                                                      \
    X(RB_CANBERRA, canberra, RB_AS_STORED, RB_SUBTRACTS | RB_COSTLY,                               \
      sum + rb_relative_difference(a, b), sum)                                                     \
    X(RB_BRAYCURTIS, braycurtis, RB_AS_STORED, RB_SUBTRACTS | RB_TWO_SUMS | RB_PAIR_SCALE,         \
      (*other += fabs(p * a + p * b), sum + fabs(p * a - p * b)), rb_ratio(sum, other))            \
    X(RB_JENSENSHANNON, jensenshannon, RB_AS_SHARES, RB_COSTLY,                                    \
      sum + rb_divergence(a, b), sqrt(sum / 4))                                                    \
    X(RB_HAMMING, hamming, RB_AS_STORED, RB_SUBTRACTS | RB_SQUARES | RB_COUNTS | RB_CODES,         \
      sum + (real)(a != b), rb_unless_nan(sum / depth, x, y))                                      \
    X(RB_JACCARD, jaccard, RB_AS_TRUTHS, RB_SQUARES | RB_COUNTS | RB_CODES,                        \
      fma(a, b, sum), rb_mismatch(sum, sum, x, y))                                                 \
    X(RB_DICE, dice, RB_AS_TRUTHS, RB_SQUARES | RB_COUNTS | RB_CODES,                              \
      fma(a, b, sum), rb_mismatch(sum, 2 * sum, x, y))                                             \
    X(RB_HAVERSINE, haversine, RB_AS_PLACE, RB_COSTLY,                                             \
      sum, (real)rb_haversine(x->place, y->place))                                                 \
    X(RB_BITS, bits, RB_AS_WORDS, RB_CODES,                                                        \
      rb_add_differing_bits(sum, a, b), (real)rb_word_of(sum))                                     \
    X(RB_DOT, dot, RB_AS_STORED, RB_SIMILARITY | RB_FILTERS | RB_CODES,                            \
      fma(a, b, sum), sum + 0 /* which turns -0 into 0, padded or not */)
/* clang-format on */

#define RB_METRIC_ENUMERATOR(metric, ...) metric,
typedef enum { RB_FOR_EACH_METRIC(RB_METRIC_ENUMERATOR) RB_METRICS } rb_metric;

static inline const char *rb_metric_name(rb_metric metric) {
#define RB_METRIC_NAME(metric, name, ...) #name,
    static const char *const names[] = {RB_FOR_EACH_METRIC(RB_METRIC_NAME)};
    return names[metric];
}

RB_CONSTANT rb_preparation rb_metric_preparation(rb_metric metric) {
#define RB_METRIC_PREPARATION(which, name, preparation, ...)                                       \
    if (metric == (which)) return preparation;
    RB_FOR_EACH_METRIC(RB_METRIC_PREPARATION)
    return RB_AS_STORED;
}

/* Whether it has any of `traits`. */
RB_CONSTANT bool rb_metric_has(rb_metric metric, int traits) {
#define RB_METRIC_TRAITS(which, name, preparation, own, ...)                                       \
    if (metric == (which)) return (own)&traits;
    RB_FOR_EACH_METRIC(RB_METRIC_TRAITS)
    return false;
}

RB_CONSTANT bool rb_metric_normalises(rb_metric metric) {
    rb_preparation preparation = rb_metric_preparation(metric);
    return preparation == RB_AS_UNIT || preparation == RB_CENTRED;
}

/* Whether rows are looked over from end to end before their first entries are compared. */
RB_CONSTANT bool rb_metric_needs_stats(rb_metric metric) {
    rb_preparation preparation = rb_metric_preparation(metric);
    return rb_metric_normalises(metric) || preparation == RB_AS_SHARES ||
           preparation == RB_AS_PLACE || rb_metric_has(metric, RB_PAIR_SCALE);
}
