/* Arithmetic on `real`, which is float or double, shared by the CPU and the GPU.
 *
 * CUDA gets templates. A C file defines the type `real` before it includes this. Each operation is
 * spelt out, FMAs included, so that a pair's bits do not depend on where in a tile it falls. The
 * logarithm and the power have no branches and no tables, so a compiler can vectorise them. */
#pragma once

#include "base/common.h"

#include <string.h>

/* RB_WORD is the unsigned integer that is as wide as `real`. */
#ifdef __CUDACC__
#include <type_traits>
#define RB_GENERIC template <typename real> RB_INLINE
#define RB_WORD std::conditional_t<sizeof(real) == 4, uint32_t, uint64_t>
#define RB_UNROLLED /* as nvcc does unasked */
#else
#include <tgmath.h>
#define RB_GENERIC RB_INLINE
#define RB_WORD __typeof__(_Generic((real)0, float : (uint32_t)0, default : (uint64_t)0))
#define RB_UNROLLED _Pragma("GCC unroll 16")
#endif

#define RB_BY_WIDTH(f32, f64) ((real)(sizeof(real) == 4 ? (f32) : (f64)))
#define RB_FRACTION_BITS (sizeof(real) == 4 ? 23 : 52)
#define RB_EXPONENT_BIAS (sizeof(real) == 4 ? 127 : 1023)
#define RB_LN_2 0.6931471805599453094

/* Added to a small number, this leaves the nearest whole number in the low bits of the sum. */
#define RB_ROUNDER RB_BY_WIDTH(0x1.8p23, 0x1.8p52)

RB_GENERIC RB_WORD rb_word_of(real value) {
    RB_WORD word;
    memcpy(&word, &value, sizeof word);
    return word;
}

RB_GENERIC void rb_set_word(real *value, RB_WORD word) {
    memcpy(value, &word, sizeof word);
}

/* Ignores a NaN in `b`. */
RB_GENERIC real rb_larger(real a, real b) {
#ifdef __CUDA_ARCH__
    return fmax(a, b);
#else
    return b > a ? b : a; /* fmax() would be a call */
#endif
}

RB_GENERIC real rb_root(real sum) {
#ifdef __CUDA_ARCH__
    /* sqrtf() branches for each value, so a thread's 64 roots would wait on each other. This is its
     * Newton step, which rounds correctly from 2^-100 up; smaller sums are rescued anyway. */
    if constexpr (sizeof(real) == 4) {
        float inverse;
        asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(sum));
        float guess = sum * inverse, root = fmaf(fmaf(-guess, guess, sum), inverse * 0.5F, guess);
        return isnan(root) ? sum : root; /* 0, infinity and NaN are their own roots */
    }
#endif
    return sqrt(sum);
}

/* Splits x into 2^exponent * m with m near 1, and returns the natural logarithm of m. For a finite
 * x above 0; any other gives finite nonsense. */
RB_GENERIC real rb_log_parts(real x, real *exponent) {
    const real root_of_half = (real)0.70710678118654752, one = 1, rounder = RB_ROUNDER;
    bool is_small = x < (real)0x1p-64; /* perhaps subnormal */
    RB_WORD word = rb_word_of(is_small ? x * (real)0x1p64 : x);
    RB_WORD biased = (word + (rb_word_of(one) - rb_word_of(root_of_half))) >> RB_FRACTION_BITS;
    real m;
    rb_set_word(&m, word + rb_word_of(one) - (biased << RB_FRACTION_BITS));
    rb_set_word(exponent, rb_word_of(rounder) + biased);
    *exponent -= rounder + RB_EXPONENT_BIAS + (is_small ? (real)64 : (real)0);

    real s = (m - 1) / (m + 1), series = 0; /* log m = 2 atanh s */
    RB_UNROLLED for (int odd = sizeof(real) == 4 ? 9 : 21; odd >= 3; odd -= 2) {
        series = fma(series, s * s, 1 / (real)odd);
    }
    return 2 * fma(s * (s * s), series, s);
}

RB_GENERIC real rb_log(real x) {
    real exponent, rest = rb_log_parts(x, &exponent);
    return fma(exponent, (real)RB_LN_2, rest);
}

/* For a whole number that is the exponent of a normal number. */
RB_GENERIC real rb_two_to(real whole) {
    real power;
    rb_set_word(&power, (rb_word_of(whole + RB_ROUNDER) + RB_EXPONENT_BIAS) << RB_FRACTION_BITS);
    return power;
}

/* x^p, for x from 0 up and p above 0, where that is no more than the larger of x and 1. */
RB_GENERIC real rb_power(real x, real p) {
    real exponent, rest = p * rb_log_parts(x, &exponent), high = p * exponent;
    real whole = (fma(rest, (real)(1 / RB_LN_2), high) + RB_ROUNDER) - RB_ROUNDER;
    real left = fma((high - whole) + fma(p, exponent, -high), (real)RB_LN_2, rest), series = 1;
    RB_UNROLLED for (int order = sizeof(real) == 4 ? 7 : 13; order >= 1; order--) {
        series = fma(series, left * (1 / (real)order), (real)1);
    }
    real half = (whole / 2 + RB_ROUNDER) - RB_ROUNDER; /* two steps reach the subnormal numbers */
    real power = series * rb_two_to(half) * rb_two_to(whole - half);
    power = whole < (real)(-RB_EXPONENT_BIAS * 3) / 2 ? 0 : power;
    return (x > 0) & (x < (real)INFINITY) ? power : x;
}
