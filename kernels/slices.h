/* Floating-point products as several exact int8 products. docs/int8.md has the method and its
 * bound.
 *
 * Each row is scaled by a power of two and rounded to whole numbers. Those are cut into slices of
 * bytes: their residues by small coprime moduli or, where the other operand is bytes already, their
 * digits. The slices' int32 products are then put together again. This is for the CPU and the GPU.
 */
#pragma once

#include "base/sum.h"
#include "base/view.h"
#include "kernels/digits.h"

#include <limits.h>
#include <math.h>
#include <string.h>

enum { RB_MOST_SLICES = 20, RB_WIDE_LIMBS = 4 };

/* Wide numbers are held in limbs of this size, whose sums over all slices are exact in a double. */
#define RB_LIMB 0x1p40
#define RB_MOST_WHOLE (RB_LIMB * RB_LIMB) /* that can be cut into residues */

/* An operand in the product: (entry - its row's mean) * its column's scale, or `scale`. */
typedef struct {
    rb_view view;
    const rb_sum *row_means; /* these two may be NULL */
    const double *col_scales;
    double scale;
} rb_factor;

RB_INLINE bool rb_factor_is_plain(const rb_factor *factor) {
    return !factor->row_means && !factor->col_scales && factor->scale == 1;
}

RB_INLINE double rb_factor_adjust(const rb_factor *factor, double value, int64_t row, int64_t col) {
    if (factor->row_means)
        value = (value - factor->row_means[row].high) - factor->row_means[row].low;
    return value * (factor->col_scales ? factor->col_scales[col] : factor->scale);
}

RB_INLINE double rb_factor_get(const rb_factor *factor, int64_t row, int64_t col) {
    return rb_factor_adjust(factor, rb_view_get(factor->view, row, col), row, col);
}

/* What the guard needs to know of a row. */
typedef struct {
    double squares; /* not finite if some entry is not */
    double highest, lowest;
    /* Of the entries that are not zero. An exponent is the base-2 logarithm, rounded down. */
    int32_t count, exponent_sum, least_exponent;
    int32_t lowest_bit; /* all are whole multiples of 2 to this power */
} rb_row_range;

RB_INLINE rb_row_range rb_empty_range(void) {
    rb_row_range range = {0, 0, 0, 0, 0, INT_MAX, INT_MAX};
    return range;
}

RB_INLINE void rb_range_merge(rb_row_range *range, rb_row_range other) {
    range->squares += other.squares;
    if (other.highest > range->highest) range->highest = other.highest;
    if (other.lowest < range->lowest) range->lowest = other.lowest;
    range->count += other.count;
    range->exponent_sum += other.exponent_sum;
    if (other.least_exponent < range->least_exponent) range->least_exponent = other.least_exponent;
    if (other.lowest_bit < range->lowest_bit) range->lowest_bit = other.lowest_bit;
}

RB_INLINE uint64_t rb_pattern_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

RB_INLINE int rb_trailing_zeros(uint64_t bits) {
#ifdef __CUDA_ARCH__
    return __ffsll(bits) - 1;
#else
    return __builtin_ctzll(bits);
#endif
}

/* A subnormal number counts as the smallest. */
RB_INLINE void rb_range_add(rb_row_range *range, double value) {
    if (value == 0) return;
    uint64_t bits = rb_pattern_of(value);
    int field = (int)(bits >> 52 & 0x7ff), exponent = field ? field - 1023 : -1074;
    int lowest_bit = field ? exponent - 52 + rb_trailing_zeros(bits | UINT64_C(1) << 52) : exponent;
    rb_row_range own = {value * value, value, value, 1, exponent, exponent, lowest_bit};
    rb_range_merge(range, own);
}

typedef struct {
    uint32_t whole;
    double value, inverse;
    double limb_residue;          /* of RB_LIMB */
    double weight[RB_WIDE_LIMBS]; /* is 1 by this modulus, and 0 by the others */
} rb_modulus;

typedef struct {
    int count;
    double product_limbs[RB_WIDE_LIMBS], inverse; /* of their product */
    rb_modulus each[RB_MOST_SLICES];
} rb_moduli;

/* The first `count` of ours, which are the largest that a byte allows. */
rb_moduli rb_moduli_of(int count);
double rb_moduli_product(int count);

/* A whole number of at most RB_MOST_WHOLE, as high * RB_LIMB + low. */
typedef struct {
    double high, low;
} rb_halves;

RB_INLINE rb_halves rb_halves_of(double whole) {
    double high = rint(whole * (1 / RB_LIMB));
    rb_halves halves = {high, whole - high * RB_LIMB};
    return halves;
}

/* The residue nearest to zero, in the lowest byte. Adding `shifter` rounds a number to a whole one,
 * and leaves that in the lowest bits. */
RB_INLINE uint32_t rb_small_residue(double congruent, const rb_modulus *modulus) {
    const double shifter = 0x1.8p52;
    uint32_t quotient = (uint32_t)rb_pattern_of(fma(congruent, modulus->inverse, shifter));
    return (uint32_t)rb_pattern_of(congruent + shifter) - quotient * modulus->whole;
}

RB_INLINE uint32_t rb_residue(rb_halves whole, const rb_modulus *modulus) {
    return rb_small_residue(fma(whole.high, modulus->limb_residue, whole.low), modulus);
}

/* The Chinese remainder theorem, a slice at a time. `limbs` start as zeros, and stay exact. */
RB_INLINE void rb_add_remainder(double *limbs, int32_t sum, const rb_modulus *modulus) {
    double residue = fma(-rint(sum * modulus->inverse), modulus->value, (double)sum);
    for (int at = 0; at < RB_WIDE_LIMBS; at++)
        limbs[at] = fma(residue, modulus->weight[at], limbs[at]);
}

/* Once a step has to round, the lower limbs are too small to cancel it. */
RB_INLINE double rb_join_limbs(const double *limbs) {
    double value = 0;
    for (int at = RB_WIDE_LIMBS - 1; at >= 0; at--) value = fma(value, RB_LIMB, limbs[at]);
    return value;
}

/* The number within 0.49 products of zero that has those remainders. It is exact if it is below
 * 2^53, and otherwise has at most three roundings. */
RB_INLINE double rb_remainders_value(double *limbs, const rb_moduli *moduli) {
    double excess = rint(rb_join_limbs(limbs) * moduli->inverse);
    for (int at = 0; at < RB_WIDE_LIMBS; at++)
        limbs[at] = fma(-excess, moduli->product_limbs[at], limbs[at]);
    return rb_join_limbs(limbs);
}

/* Slices lie one below the other, the lowest digit on top. Their sides are multiples of
 * RB_INT8_ALIGNMENT, and their padding is zeros. With no moduli they are digits. */
typedef struct {
    rb_view slices;
    int count;
    rb_factor from;
    const double *scales; /* for each row */
    rb_moduli moduli;
} rb_slice_call;

typedef struct {
    rb_view c, sums;
    int count;
    const double *row_units, *col_units; /* that undo the scales */
    bool accumulate;
    rb_moduli moduli;
} rb_rebuilding;

/* The slices of some rows: the first starts at the top of `rows`, and each other `step` further
 * down. */
typedef struct {
    rb_view rows;
    int64_t step;
} rb_stack;

/* One unit at a time, since their product may lie beyond a double's range. */
RB_INLINE void rb_store_rebuilt(const rb_rebuilding *call, int64_t row, int64_t col, double whole) {
    double value = whole * call->row_units[row] * call->col_units[col];
    rb_view_set(call->c, row, col, value + (call->accumulate ? rb_view_get(call->c, row, col) : 0));
}
