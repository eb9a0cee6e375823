/* What the steps that guess a table's layout share. Private to this folder. */
#pragma once

#include "io/text/sample.h"

typedef struct {
    rb_context *ctx;
    const char *path;
    rb_dialect *dialect;
    const rb_sample *sample;
    const rb_sampled_row *rows, *end;
    const rb_sampled_row *header; /* or NULL */
    const rb_sampled_row *body;   /* the first row of values */
    int64_t width;                /* in cells, a name included */
} rb_guess;

/* Fails with the row's line number and text, followed by `doubt`. */
rb_status rb_fail_ambiguous(const rb_guess *guess, const rb_sampled_row *row, const char *doubt);

/* How many rows of the body, after the first `skipped`, begin with each kind of cell. */
typedef struct {
    int64_t rows, texts, numbers, quoted, formatted, with_digits;
    int64_t fractions;     /* by their value: not 3.0 */
    int64_t quoted_values; /* in the other columns */
    bool counts_up;        /* by ones */
} rb_first_column;

rb_first_column rb_inspect_first_column(const rb_guess *guess, int skipped);

/* Tells a header of numbers from a first row of values. */
typedef struct {
    bool could_name; /* its cells are numbers that all differ, and not just one fraction */
    bool counts_from_zero, counts_from_one;
    bool stands_out; /* the rows below make it an unlikely row of values */
    bool are_years;  /* above rows that are not */
} rb_numbering;

/* Judges the cells of `top` from column `from` on, which is 0 or 1, by the rows up to `end`. There
 * is at least one of those. */
rb_numbering rb_numbering_of(const rb_sampled_row *top, const rb_sampled_row *end, int from);

/* Sets `header`, and moves `body` if its first row turns out to be that. */
rb_status rb_guess_header(rb_guess *guess);

/* Sets the dialect's `names`. */
rb_status rb_guess_names(const rb_guess *guess);
