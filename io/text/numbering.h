/* Tells a header of numbers from a first row of values. Private to this folder. */
#pragma once

#include "io/text/sample.h"

typedef struct {
    bool could_name; /* its cells are numbers that all differ, and not just one fraction */
    bool counts_from_zero, counts_from_one;
    bool stands_out; /* the rows below make it an unlikely row of values */
    bool are_years;  /* above rows that are not */
} rb_numbering;

/* Judges the cells of `top` from column `from` on, which is 0 or 1, by the rows up to `end`. There
 * is at least one of those. */
rb_numbering rb_numbering_of(const rb_sampled_row *top, const rb_sampled_row *end, int from);
