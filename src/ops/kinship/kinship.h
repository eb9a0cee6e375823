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
    int method; /* its index in RB_FOR_EACH_KINSHIP_METHOD */
    rb_method kernel;
    rb_chromosome_choice chromosomes;
    double maf, threshold;
    bool has_threshold;

    bool only_plans; /* a dry run, which skips the allele count */
} rb_kinship_request;

/* Opens the job. Collective, since the ranks count the alleles together. */
rb_status rb_kinship_open(const rb_world *world, const rb_kinship_request *options,
                          const rb_result_options *result, rb_job *job);
