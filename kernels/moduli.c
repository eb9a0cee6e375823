#include "kernels/slices.h"

static const int moduli[RB_MOST_SLICES] = {256, 255, 253, 251, 247, 241, 239, 233, 229, 227,
                                           223, 217, 211, 199, 197, 193, 191, 181, 179, 173};

double rb_moduli_product(int count) {
    double product = 1;
    for (int at = 0; at < count; at++) product *= moduli[at];
    return product;
}

static void multiply(double *limbs, int factor) {
    double carry = 0;
    for (int at = 0; at < RB_WIDE_LIMBS; at++) {
        double product = limbs[at] * factor + carry;
        carry = floor(product / RB_LIMB);
        limbs[at] = product - carry * RB_LIMB;
    }
}

/* A modulus's Chinese remainder weight is the product of the other moduli, times that product's
 * inverse modulo this one. */
static rb_modulus modulus_among(int count, int own) {
    int value = moduli[own], others = 1, inverse = 1;
    rb_modulus modulus = {value, value, 1.0 / value, remainder(RB_LIMB, value), {1}};
    for (int at = 0; at < count; at++)
        if (at != own) {
            multiply(modulus.weight, moduli[at]);
            others = others * moduli[at] % value;
        }
    while (others * inverse % value != 1) inverse++;
    multiply(modulus.weight, inverse);
    return modulus;
}

rb_moduli rb_moduli_of(int count) {
    rb_moduli made = {count, {1}, 1 / rb_moduli_product(count)};
    for (int at = 0; at < count; at++) {
        made.each[at] = modulus_among(count, at);
        multiply(made.product_limbs, moduli[at]);
    }
    return made;
}
