/* As in GCTA and PLINK: each variant is scaled by its own variance. */
#include "ops/kinship/methods.h"

static double weight(double mean) {
    return 1 / (mean * (1 - mean / 2));
}

static double plain_weight(double p) {
    return 1 / (2 * p * (1 - p));
}

const rb_kinship_method rb_kinship_gcta = {weight, plain_weight, .divides_by_calls = true};
