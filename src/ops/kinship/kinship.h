/* The kinship operation. */
#pragma once

#include "io/formats/plink/cohort.h"
#include "mpi/world.h"
#include "ops/common/chromosomes.h"
#include "ops/common/opening.h"

typedef struct {
    char *const *operands;
    int operand_count;
    bool transpose;
    rb_coding coding;
    bool has_coding;
    int method; /* its place in methods.h */
    rb_method kernel;
    rb_chromosome_choice chromosomes;
    double maf, threshold;
    bool has_threshold;

    bool only_plans; /* so it goes without the first pass over the genotypes */
} rb_kinship_options;

/* The relationship matrix. This one is collective, since the ranks count the alleles together. */
rb_status rb_kinship_open(const rb_world *world, const rb_kinship_options *options,
                          const rb_result_options *result, rb_job *job);
