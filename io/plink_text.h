/* The .fam and .bim files beside a .bed. Fields are set apart by tabs or spaces. */
#ifndef RB_IO_PLINK_TEXT_H
#define RB_IO_PLINK_TEXT_H

#include "io/names.h"
#include "io/string_list.h"

/* Neighbouring variants of one chromosome are a stretch. */
typedef struct {
    rb_strings chromosomes;
    int64_t *ends; /* of each stretch */
    int64_t variants;
} rb_stretches;

/* The stretches start out as zeros. Free them after a failure too. */
rb_status rb_read_bim(const char *path, rb_stretches *stretches);
void rb_stretches_free(rb_stretches *stretches);

rb_status rb_count_fam(const char *path, int64_t *samples);

typedef enum { RB_FAMILY_FIELD, RB_ID_FIELD } rb_plink_field;

/* That field of the file's `count` lines. The path is borrowed. */
rb_status rb_plink_names(const char *path, rb_plink_field field, int64_t count, rb_names **names);

#endif
