/* From a tile's sums to relationships. Shared by the CPU and the GPU. */
#pragma once

#include "kernels/row_stats.h"

typedef struct {
    rb_view sums;  /* become the relationships */
    rb_view calls; /* each pair's divisor; no data for `divisor` */
    double divisor;
    rb_invalid_tally *tally; /* on the device, for pairs with no calls */
    rb_block place;          /* of the sums, in the result */
} rb_division;

/* Gives false for a pair with no calls. */
RB_INLINE bool rb_divide_entry(const rb_division *division, int64_t row, int64_t col) {
    double divisor =
        division->calls.data ? rb_view_get(division->calls, row, col) : division->divisor;
    rb_view_set(division->sums, row, col,
                divisor > 0 ? rb_view_get(division->sums, row, col) / divisor : NAN);
    return divisor > 0;
}

enum { RB_SAMPLE_BITS = 32 }; /* a pair's number holds its two samples side by side */

/* Tallies a pair that shares no call as an invalid entry. */
RB_INLINE rb_invalid_kind rb_uncalled_pair(const rb_division *division, int64_t row, int64_t col,
                                           int64_t *number) {
    int64_t i = division->place.rows.first + row, j = division->place.cols.first + col;
    *number = i == j ? i : rb_min(i, j) << RB_SAMPLE_BITS | rb_max(i, j);
    return i == j ? RB_INVALID_NO_CALLS : RB_INVALID_NO_SHARED_CALLS;
}
