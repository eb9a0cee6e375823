/* Rescuing Euclidean distances, on the CPU and the GPU.
 *
 * A sum of squares overflows or underflows long before its root does. Ordinary data pays nothing
 * for that: rows that hold extreme entries are marked, and only their pairs get a second, scaled
 * sum, the carry. It sums the huge differences, scaled down, beside which the rest is lost in
 * rounding. Until it meets one it sums the tiny differences, scaled up and negated. The carry
 * replaces a distance that came out infinite or tiny, and depends on nothing but the two rows. */
#pragma once

#include "kernels/real.h"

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
