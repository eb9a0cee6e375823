#include "check.h"

#include "kernels/digits.h"

#include <math.h>

__extension__ typedef __int128 exact;

enum { DEPTH = 4096 };

static double weights[DEPTH];

static rb_slicing choose(int64_t total_depth, int largest_x) {
    return rb_slicing_choose(weights, DEPTH, total_depth, largest_x, 0x1p-53);
}

static bool has_digits(int64_t value, int digits) {
    uint64_t bytes = rb_signed_digits(value);
    exact sum = 0;
    for (int digit = digits - 1; digit >= 0; digit--)
        sum = sum * 256 + (int8_t)(bytes >> 8 * digit);
    return sum == value;
}

/* Every product fits its digits, and no weight loses more than half of the bound. */
static void check_slicing(rb_slicing slicing, int largest_x, double allowed) {
    static int64_t multiples[2][DEPTH];
    for (int limb = 0; limb < slicing.limb_count; limb++)
        rb_slicing_quantise(&slicing, limb, weights, DEPTH, multiples[limb]);
    for (int at = 0; at < DEPTH; at++) {
        long double rest = weights[at];
        for (int limb = 0; limb < slicing.limb_count; limb++) {
            CHECK(has_digits(multiples[limb][at] * largest_x, slicing.limbs[limb].digits));
            CHECK(has_digits(multiples[limb][at] * -largest_x, slicing.limbs[limb].digits));
            rest -= (long double)multiples[limb][at] * slicing.limbs[limb].unit;
        }
        CHECK(fabsl(rest) <= allowed * fabs(weights[at]));
    }
}

static void random_weights_keep_the_bound(void) {
    int with_limbs[3] = {0};
    for (int trial = 0; trial < 400; trial++) {
        int spread = (int)draw(0, 50), offset = (int)draw(-300, 300), largest_x = (int)draw(1, 128);
        for (int at = 0; at < DEPTH; at++)
            weights[at] =
                ldexp(1 + draw_fraction(), offset + (int)draw(0, spread)) * (double)draw(-1, 1);
        int64_t total_depth = DEPTH * draw(1, 64);
        rb_slicing slicing = choose(total_depth, largest_x);
        with_limbs[slicing.limb_count]++;
        if (slicing.limb_count) check_slicing(slicing, largest_x, (double)total_depth * 0x1p-54);
    }
    CHECK(with_limbs[0] > 0 && with_limbs[1] > 0 && with_limbs[2] > 0);
}

static void whole_weights_stay_exact(void) {
    for (int bits = 1; bits <= 53; bits++) {
        for (int at = 0; at < DEPTH; at++)
            weights[at] = (double)draw(INT64_C(1) << (bits - 1), (INT64_C(1) << bits) - 1);
        rb_slicing slicing = choose(INT64_C(1) << 30, 128);
        CHECK(slicing.limb_count == 1);
        check_slicing(slicing, 128, 0);
    }
}

static void the_count_of_digits_suits_the_weights(void) {
    for (int at = 0; at < DEPTH; at++) weights[at] = (double)draw(1, 8) / 4;
    CHECK(choose(65536, 2).limbs[0].digits == 1);
    for (int at = 0; at < DEPTH; at++) weights[at] = draw_fraction();
    CHECK(choose(65536, 2).limbs[0].digits == 7);
    CHECK(rb_slicing_choose(weights, DEPTH, 65536, 2, 0x1p-24).limbs[0].digits <= 4);
    const double unsuitable[] = {NAN, INFINITY, 1e300, 5e-324};
    for (int i = 0; i < RB_COUNT(unsuitable); i++) {
        weights[77] = unsuitable[i];
        CHECK(choose(65536, 2).limb_count == 0);
        CHECK(rb_slicing_within(unsuitable[i], 1).limb_count == 0);
        CHECK(rb_slicing_within(1, unsuitable[i]).limb_count == 0);
    }
}

static void digit_sums_join_again(void) {
    for (int trial = 0; trial < 100000; trial++) {
        int digits = (int)draw(1, RB_LIMB_DIGITS);
        int32_t sums[RB_LIMB_DIGITS];
        exact total = 0;
        for (int digit = digits - 1; digit >= 0; digit--) {
            /* Half the time, cancel what stands so far. */
            bool cancels = draw(0, 1) && total > -(1 << 22) && total < (1 << 22);
            sums[digit] = (int32_t)(cancels ? -total * 256 + draw(-9, 9)
                                            : draw(INT32_MIN, INT32_MAX) >> draw(0, 30));
            total = total * 256 + sums[digit];
        }
        double joined = rb_join_digits(sums, 1, digits), size = fabs((double)total);
        CHECK(fabs((double)((exact)joined - total)) <= (size <= 0x1p53 ? 0 : size * 0x1p-52));
    }
}

int main(void) {
    random_weights_keep_the_bound();
    whole_weights_stay_exact();
    the_count_of_digits_suits_the_weights();
    digit_sums_join_again();
    return 0;
}
