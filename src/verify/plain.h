/* Each metric by its textbook formula, in long double, whose range makes scaling needless.
 * Private to this folder. */
#pragma once

#include "verify/checks.h"

/* All zeros before the first part of a row. */
typedef struct {
    rb_wide
        offsets; /* the sum of each entry less the first, so that a large mean does not cancel */
    double first, largest;
    bool has_nan, has_infinity, has_negative, varies;
} rb_plain_row;

void rb_plain_scan(rb_plain_row *row, const double *entries, rb_span depth);

/* All zeros before the first part of a pair. */
typedef struct {
    rb_wide sum, second, third;
} rb_plain_sums;

typedef struct {
    const rb_plain_row *row;
    const double *entries;
    rb_type type; /* f64, or that of 64-bit integers that were read as they are */
} rb_plain_part;

void rb_plain_add(const rb_job *job, rb_plain_sums *sums, rb_plain_part x, rb_plain_part y,
                  int64_t count);

typedef enum {
    RB_IS_NUMBER,
    RB_IS_NAN,
    RB_IS_OPEN /* an infinity or an overflow is involved, so anything may come out */
} rb_plain_kind;

/* What the rows alone tell. */
rb_plain_kind rb_plain_kind_of(const rb_job *job, const rb_plain_row *x, const rb_plain_row *y);

typedef struct {
    rb_plain_kind kind;
    rb_wide value, size, allowed; /* an error is measured against the size */
} rb_plain_value;

rb_plain_value rb_plain_finish(const rb_job *job, rb_plain_sums sums, const rb_plain_row *x,
                               const rb_plain_row *y);

/* Gives RB_ERROR_VERIFY unless `got` is right for entry (row, col). */
rb_status rb_plain_judge(const rb_job *job, rb_plain_value want, int64_t row, int64_t col,
                         double got, rb_verdict *verdict);
