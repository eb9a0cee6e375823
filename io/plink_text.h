/* The .fam and .bim files beside a .bed. Fields are set apart by tabs or spaces. */
#ifndef RB_IO_PLINK_TEXT_H
#define RB_IO_PLINK_TEXT_H

#include "io/names.h"

/* Each adds to lists that start out as zeros, and that the caller frees after a failure too. */
rb_status rb_read_fam(const char *path, rb_names *families, rb_names *individuals);

/* Neighbouring variants of one chromosome are a stretch. */
typedef struct {
    rb_names chromosomes;
    int64_t *ends; /* of each stretch */
    int64_t variants;
} rb_stretches;

rb_status rb_read_bim(const char *path, rb_stretches *stretches);

#endif
