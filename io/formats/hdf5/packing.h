/* Values that are stored as others: scaled, shifted, and with some that mean "missing". */
#pragma once

#include "base/type.h"

enum { RB_MOST_FILLS = 32 };

/* The stored values that read as NaN. A long double holds every 64-bit integer. */
typedef struct {
    long double fills[RB_MOST_FILLS];
    int fill_count;
    bool has_range; /* then all values outside it do too */
    long double least, most;
} rb_gaps;

typedef struct {
    bool is_used;
    rb_type stored_type;
    double scale, offset;
    rb_gaps declared; /* as missing values, by the dataset's attributes */
    rb_gaps implied;  /* by a default fill, a valid range or an NA, which most data never meets */
} rb_packing;

static inline bool rb_gaps_exist(const rb_gaps *gaps) {
    return gaps->fill_count > 0 || gaps->has_range;
}

/* Whether any of the stored values is an implied gap, and not a declared one. */
bool rb_has_implied_gap(const rb_packing *packing, const void *values, int64_t count);

/* In place: `values` begins with the stored ones, and has room for as many of `type`. False if that
 * would round an integer that is not scaled. */
bool rb_unpack(const rb_packing *packing, void *values, rb_type type, int64_t count);
