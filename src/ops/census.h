/* A first pass over a cohort, which counts each variant's calls and alleles. */
#ifndef RB_OPS_CENSUS_H
#define RB_OPS_CENSUS_H

#include "io/cohort.h"
#include "mpi/world.h"

typedef struct {
    int64_t calls, alleles;
} rb_variant_count;

typedef struct {
    int threads;
    int64_t memory; /* 0 for no cap */

    /* What this rank did. */
    int64_t bytes_read;
    double read_seconds, compute_seconds;
} rb_census;

/* Collective. `counts` has one for each of the operands' variants, and comes as zeros, or with
 * `calls` below 0 for a variant that need not be read. */
rb_status rb_take_census(const rb_world *world, const rb_cohort *cohort, rb_census *census,
                         rb_variant_count *counts);

#endif
