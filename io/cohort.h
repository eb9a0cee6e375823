/* The genotypes of one or more operands as one source: just the variants that are used, one
 * operand's after another's, each counting its minor allele. Stored as variants x samples. */
#ifndef RB_IO_COHORT_H
#define RB_IO_COHORT_H

#include "io/operand.h"

typedef struct {
    int64_t number : 62; /* among all the operands' variants */
    uint64_t is_flipped : 1;
} rb_used_variant;

typedef struct {
    rb_source source;  /* its rows are the used variants */
    rb_operand *parts; /* each samples x variants */
    int part_count;
    rb_used_variant *used;
    double *means; /* of each used variant's calls: twice its minor allele's frequency */
} rb_cohort;

/* The cohort comes with no parts. Closing its source closes them, and frees its arrays. */
rb_status rb_cohort_new(int most_parts, rb_cohort **cohort);

/* Fails unless the operand's samples are those of the first. It joins the cohort either way. */
rb_status rb_cohort_add(rb_cohort *self, rb_operand part);

int64_t rb_cohort_variants(const rb_cohort *self);

/* Reads variants of all the operands, as read_calls() would but without flipping them. A value that
 * is no genotype is an error. */
rb_status rb_cohort_read_stored(const rb_cohort *self, rb_block block, uint8_t *into,
                                void *scratch);

#endif
