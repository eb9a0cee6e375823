/* Two rows' distance by the metric's textbook formula, a part of their columns at a time. */
#pragma once

#include "ops/pairwise/metric.h"

/* All zeros before the first part of a row. */
typedef struct {
    rb_wide offsets; /* the sum of (entry - first), so that a large mean does not cancel */
    double first, largest;
    bool has_nan, has_infinity, has_negative, varies;
} rb_plain_row;

void rb_plain_scan(rb_plain_row *row, const double *entries, rb_span depth);

typedef struct {
    const rb_plain_row *row;
    const double *entries;
    rb_type type; /* f64, or that of 64-bit integers that were read as they are */
} rb_plain_part;

void rb_plain_add(const rb_job *job, rb_plain_sums *sums, rb_plain_part x, rb_plain_part y,
                  int64_t count);

/* Whether the distance is a number, NaN or unconstrained, judging by the rows' summaries. */
rb_plain_kind rb_plain_kind_of(const rb_job *job, const rb_plain_row *x, const rb_plain_row *y);

rb_plain_value rb_plain_finish(const rb_job *job, rb_plain_sums sums, const rb_plain_row *x,
                               const rb_plain_row *y);
