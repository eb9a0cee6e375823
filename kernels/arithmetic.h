/* The direct kernel's arithmetic for one pair of rows, shared by the CPU and the GPU.
 *
 * CUDA gets templates. A C file defines the type `real` before it includes this. Each operation is
 * spelt out, FMAs included, so that a pair's bits do not depend on where in a tile it falls. */
#ifndef RB_KERNELS_ARITHMETIC_H
#define RB_KERNELS_ARITHMETIC_H

#include "base/common.h"
#include "kernels/terms.h"

#ifdef __CUDACC__
#define RB_GENERIC template <typename real> RB_INLINE
#else
#include <tgmath.h>
#define RB_GENERIC RB_INLINE
#endif

/* A pair of zeros must leave the sum as it is: operands are padded with them. */
RB_GENERIC real rb_add_term(rb_term term, real sum, real a, real b) {
    switch (term) {
    case RB_EUCLIDEAN: return fma(a - b, a - b, sum);
    case RB_CITYBLOCK: return sum + fabs(a - b);
    default: return fma(a, b, sum);
    }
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

RB_GENERIC real rb_finish_sum(rb_term term, real sum) {
    return term == RB_EUCLIDEAN ? rb_root(sum) : sum;
}

/* Rescuing Euclidean distances.
 *
 * A sum of squares overflows or underflows long before its root does. Ordinary data pays nothing
 * for that: rows that hold extreme entries are marked, and only their pairs get a second, scaled
 * sum, the carry. It sums the huge differences, scaled down, beside which the rest is lost in
 * rounding. Until it meets one it sums the tiny differences, scaled up and negated. The carry
 * replaces a distance that came out infinite or tiny, and depends on nothing but the two rows. */

#define RB_BY_WIDTH(f32, f64) ((real)(sizeof(real) == 4 ? (f32) : (f64)))
#define RB_HUGE_DIFFERENCE RB_BY_WIDTH(0x1p32, 0x1p400)
#define RB_TINY_DIFFERENCE RB_BY_WIDTH(0x1p-50, 0x1p-450)
#define RB_TINY_ENTRY RB_BY_WIDTH(0x1p-26, 0x1p-397) /* larger ones cannot differ by so little */
#define RB_SCALE_DOWN RB_BY_WIDTH(0x1p-80, 0x1p-600)
#define RB_SCALE_UP RB_BY_WIDTH(0x1p96, 0x1p700)

enum { RB_MARK_HUGE = 1, RB_MARK_TINY = 2 };

RB_GENERIC int rb_mark_entry(real entry) {
    if (fabs(entry) > RB_HUGE_DIFFERENCE / 2) return RB_MARK_HUGE;
    return entry != 0 && fabs(entry) < RB_TINY_ENTRY ? RB_MARK_TINY : 0;
}

RB_GENERIC real rb_add_to_carry(real carry, real difference) {
    if (fabs(difference) > RB_HUGE_DIFFERENCE) {
        difference *= RB_SCALE_DOWN;
        return fma(difference, difference, fmax(carry, (real)0));
    }
    if (carry > 0 || fabs(difference) >= RB_TINY_DIFFERENCE) return carry;
    difference *= RB_SCALE_UP;
    return fma(-difference, difference, carry);
}

/* Mends one entry of a tile after the direct kernel has added a panel to it. `a` and `b` point at
 * the pair's entries in the packed operands, and `marks` are those of both rows. */
RB_GENERIC void rb_rescue_pair(real *entry, real *saved_carry, const real *a, int64_t a_stride,
                               const real *b, int64_t b_stride, int64_t depth, int marks,
                               bool first, bool last) {
    real carry = first ? 0 : *saved_carry;
    bool is_tiny = *entry < (last ? RB_TINY_DIFFERENCE : RB_TINY_DIFFERENCE * RB_TINY_DIFFERENCE);
    bool may_overflow = !last || isinf(*entry);
    if (((marks & RB_MARK_HUGE) && may_overflow) || ((marks & RB_MARK_TINY) && is_tiny))
        for (int64_t at = 0; at < depth; at++)
            carry = rb_add_to_carry(carry, a[at * a_stride] - b[at * b_stride]);

    if (!last)
        *saved_carry = carry;
    else if (isinf(*entry))
        *entry = sqrt(carry) / RB_SCALE_DOWN;
    else if (is_tiny)
        *entry = sqrt(fabs(carry)) / RB_SCALE_UP;
}

#endif
