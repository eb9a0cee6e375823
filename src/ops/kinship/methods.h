/* The ways to turn genotypes into relationships. Each is a file, method_NAME.c, and a name here. */
#pragma once

#include <stdbool.h>

#define RB_FOR_EACH_KINSHIP_METHOD(X) X(gcta) X(vanraden)

/* V[i][k] is the sum over the variants of w (g_i - mean) (g_k - mean), over a divisor. */
typedef struct {
    double (*weight)(double mean);
    double (*plain_weight)(double frequency); /* the textbook formula, for --verify */
    /* If true, the divisor is the number of variants called in both samples, which is written to
     * /N. Otherwise it is the sum of the variants' variances. */
    bool divides_by_calls;
} rb_kinship_method;

#define RB_DECLARE_KINSHIP_METHOD(name) extern const rb_kinship_method rb_kinship_##name;
RB_FOR_EACH_KINSHIP_METHOD(RB_DECLARE_KINSHIP_METHOD)
