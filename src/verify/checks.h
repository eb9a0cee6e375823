/* The kinds of check, from which verify.c chooses. Private to this folder. */
#pragma once

#include "verify/reading.h"

#include <float.h>

typedef long double rb_wide;

typedef struct {
    const rb_world *world;
    const rb_job *job;
    const char *path; /* of the result */
    const rb_pair_count *count;
    const rb_resources *resources;
    uint64_t key; /* of this run's random numbers */
} rb_check;

typedef struct {
    double worst_error; /* over the size of what was summed */
    double worst_share; /* of the error that is allowed */
} rb_verdict;

static inline void rb_verdict_add(rb_verdict *verdict, rb_wide error, rb_wide size,
                                  rb_wide allowed) {
    if (size > 0) verdict->worst_error = fmax(verdict->worst_error, (double)(error / size));
    verdict->worst_share = fmax(verdict->worst_share, (double)(error / allowed));
}

static inline rb_wide rb_smallest_of(rb_type type) {
    return type == RB_F32 ? FLT_TRUE_MIN : DBL_TRUE_MIN;
}

static inline rb_wide rb_largest_of(rb_type type) {
    return type == RB_F32 ? FLT_MAX : DBL_MAX;
}

rb_status rb_fail_entry(int64_t row, int64_t col, double got, const char *expected);

/* Collective. */
rb_status rb_check_product(const rb_check *check, rb_verdict *verdict);

/* Each rank makes these on its own rows. */
rb_status rb_check_distances(const rb_check *check, rb_verdict *verdict);
rb_status rb_check_lists(const rb_check *check, rb_verdict *verdict);
rb_status rb_check_kinship(const rb_check *check, rb_verdict *verdict);
rb_status rb_check_rule(const rb_check *check);
