/* A first pass over a cohort, which counts each variant's calls and alleles. */
#pragma once

#include "io/formats/plink/cohort.h"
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
} rb_allele_counting;

/* Collective. `counts` has an entry for each variant of the operands. The caller zeroes them, or
 * sets `calls` below 0 for a variant to skip. */
rb_status rb_count_alleles(const rb_world *world, const rb_cohort *cohort,
                           rb_allele_counting *counting, rb_variant_count *counts);
