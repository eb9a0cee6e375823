#include "kernels/digits.h"

#include <limits.h>
#include <math.h>
#include <string.h>

typedef struct {
    double largest, smallest, total; /* of the magnitudes that are not zero */
    int64_t count;
    int exact_exponent; /* every weight is a whole multiple of 2 to this power */
} weight_range;

static int lowest_bit_exponent(double normal) {
    uint64_t bits;
    memcpy(&bits, &normal, sizeof bits);
    return (int)(bits >> 52) - 1075 + __builtin_ctzll(bits | UINT64_C(1) << 52);
}

static weight_range range_of(const double *weights, int64_t count) {
    weight_range range = {.smallest = INFINITY, .exact_exponent = INT_MAX};
    for (int64_t at = 0; at < count; at++) {
        double size = fabs(weights[at]);
        if (size == 0) continue;
        if (size > range.largest) range.largest = size;
        if (size < range.smallest) range.smallest = size;
        range.total += size;
        range.count++;
        range.exact_exponent = (int)rb_min(range.exact_exponent, lowest_bit_exponent(size));
    }
    return range;
}

/* Signed digits reach 127/255 of their range. The last factor covers this function's rounding. */
double rb_digits_reach(int digits) {
    return (ldexp(1, 8 * digits) - 1) / 255 * 127 * (digits > 6 ? 1 - 0x1p-40 : 1);
}

static bool fits(int digits, double largest_weight, int largest_x, int exponent) {
    return ceil(ldexp(largest_weight, -exponent)) * largest_x <= rb_digits_reach(digits);
}

/* The fewest digits for a unit of 2^exponent. Bits that those digits have to spare make the unit
 * finer, unless it already represents every weight exactly. */
static rb_limb limb_for(double largest_weight, int largest_x, int exponent, int exact_exponent) {
    int digits = 1;
    while (digits <= RB_MOST_DIGITS && !fits(digits, largest_weight, largest_x, exponent)) digits++;
    while (exponent > exact_exponent && fits(digits, largest_weight, largest_x, exponent - 1))
        exponent--;
    return (rb_limb){digits, ldexp(1, exponent)};
}

static int coarsest_exponent(weight_range range, int64_t total_depth, double unit_roundoff) {
    if (range.exact_exponent >= 0) return range.exact_exponent; /* whole numbers stay exact */
    /* Rounding the smallest weight may use up half of the promised bound... */
    double promised = (double)total_depth * unit_roundoff * range.smallest;
    /* ...but over many terms the rounding errors, which add up like a random walk, must also stay
     * below those of BLAS, which are about one unit roundoff. */
    double share = (double)range.count, mean = range.total / share;
    double typical = unit_roundoff * mean * sqrt(share) / 5;
    return (int)rb_max(range.exact_exponent, ilogb(fmin(promised, typical)));
}

/* Whether the magnitudes are finite, and their units stay inside a double's range. */
static bool is_ordinary(double smallest, double largest) {
    return smallest > 0x1p-500 && largest < 0x1p500;
}

static rb_slicing slicing_for(double largest, int largest_x, int exponent, int exact_exponent) {
    rb_limb whole = limb_for(largest, largest_x, exponent, exact_exponent);
    if (whole.digits <= RB_LIMB_DIGITS) return (rb_slicing){1, {whole}};

    int split = exponent;
    while (!fits(RB_LIMB_DIGITS, largest, largest_x, split)) split++;
    rb_limb high = {RB_LIMB_DIGITS, ldexp(1, split)};
    rb_limb low = limb_for(high.unit, largest_x, exponent, exact_exponent);
    return high.digits + low.digits <= RB_MOST_DIGITS ? (rb_slicing){2, {high, low}}
                                                      : (rb_slicing){0};
}

rb_slicing rb_slicing_choose(const double *weights, int64_t count, int64_t total_depth,
                             int largest_x, double unit_roundoff) {
    weight_range range = range_of(weights, count);
    if (range.count == 0) return RB_WHOLE_DIGIT;
    if (!is_ordinary(range.smallest, range.total)) return (rb_slicing){0};

    largest_x = (int)rb_max(largest_x, 1);
    int exponent = coarsest_exponent(range, total_depth, unit_roundoff);
    return slicing_for(range.largest, largest_x, exponent, range.exact_exponent);
}

rb_slicing rb_slicing_within(double largest, double most_unit) {
    if (!is_ordinary(fmin(most_unit, largest), largest + most_unit)) return (rb_slicing){0};
    return slicing_for(largest, 1, ilogb(most_unit), INT_MIN);
}

void rb_slicing_quantise(const rb_slicing *slicing, int limb, const double *weights, int64_t count,
                         int64_t *multiples) {
    double per_high = 1 / slicing->limbs[0].unit, per_unit = 1 / slicing->limbs[limb].unit;
    for (int64_t at = 0; at < count; at++) {
        /* The first of two limbs truncates, so both have the weight's sign and cannot cancel. */
        int64_t high = slicing->limb_count == 2 ? (int64_t)(weights[at] * per_high) : 0;
        double rest = weights[at] - (double)high * slicing->limbs[0].unit;
        multiples[at] = limb + 1 < slicing->limb_count ? high : llrint(rest * per_unit);
    }
    for (int64_t at = count; at % RB_INT8_ALIGNMENT != 0; at++) multiples[at] = 0;
}
