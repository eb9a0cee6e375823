/* Weighted products of small integers, on int8 hardware and with float64 accuracy.
 *
 * X is exact in int8, so only X * w needs cutting up. Each weight is rounded to a whole multiple
 * of a unit, x times that multiple is cut into signed base-256 digits, each digit gets an exact
 * int8 product, and the int32 sums are put together again. docs/int8.md has the bound. */
#pragma once

#include "base/common.h"

enum {
    RB_INT8_ALIGNMENT = 16,     /* of every side and stride, for the tensor cores */
    RB_LIMB_DIGITS = 8,         /* what a 64-bit integer holds */
    RB_MOST_DIGITS = 12,        /* beyond this, BLAS is about as fast on the GPUs that gain least */
    RB_MOST_INT8_DEPTH = 65536, /* 128 * 128 * this fits an int32 sum */
};

/* A strip of this many rows fills an H100, and shorter ones waste less along a diagonal. Past the
 * largest side, cuBLASLt's own choice of kernel has run at half speed. */
enum { RB_INT8_STRIP_ROWS = 2048, RB_INT8_LARGEST_SIDE = 8192 };

/* The largest size that this many signed digits hold. */
double rb_digits_reach(int digits);

typedef struct {
    int digits;
    double unit; /* a power of two */
} rb_limb;

/* Weights whose range is too wide for one limb get a second for what the first leaves over. */
typedef struct {
    int limb_count; /* 0: these weights need BLAS */
    rb_limb limbs[2];
} rb_slicing;

#define RB_WHOLE_DIGIT ((rb_slicing){1, {{1, 1}}})

/* The fewest digits that keep the accuracy promise for a sum of `total_depth` terms in all, of
 * which these weights are some. The factors that get sliced are at most `largest_x` in size. */
rb_slicing rb_slicing_choose(const double *weights, int64_t count, int64_t total_depth,
                             int largest_x, double unit_roundoff);

/* The fewest digits for values up to `largest`, with a unit of at most `most_unit`. */
rb_slicing rb_slicing_within(double largest, double most_unit);

/* Each weight's part in one limb, as a multiple of that limb's unit; padded with zeros. */
void rb_slicing_quantise(const rb_slicing *slicing, int limb, const double *weights, int64_t count,
                         int64_t *multiples);

enum { RB_NOT_INT8 = 1000 };

/* The size of a whole number that int8 holds, and RB_NOT_INT8 for any other value. */
RB_INLINE int rb_int8_magnitude(double value) {
    if (!(value >= -128 && value <= 127) || value != (int)value) return RB_NOT_INT8;
    return (int)(value < 0 ? -value : value);
}

/* The eight signed digits of `value`, one to a byte, the least significant lowest. */
RB_INLINE uint64_t rb_signed_digits(int64_t value) {
    const uint64_t bias = UINT64_C(0x8080808080808080);
    return ((uint64_t)value + bias) ^ bias;
}

/* The sum of sums[digit * stride] * 256^digit. It is exact if it fits a double, and otherwise has
 * at most two roundings. */
RB_INLINE double rb_join_digits(const int32_t *sums, int64_t stride, int digits) {
    int64_t low = 0, high = 0;
    for (int digit = 0; digit < 4; digit++) {
        int64_t place = INT64_C(1) << (8 * digit);
        if (digit < digits) low += sums[digit * stride] * place;
        if (digit + 4 < digits) high += sums[(digit + 4) * stride] * place;
    }
    return (double)(high + (low >> 32)) * 0x1p32 + (double)(uint32_t)low;
}
