/* VanRaden's first method, as in rrBLUP: all variants are scaled together. */
#include "ops/kinship/methods.h"

static double one(double unused) {
    (void)unused;
    return 1;
}

const rb_kinship_method rb_kinship_vanraden = {one, one};
