/* What an HDF5 file holds. */
#pragma once

#include "base/span.h"
#include "base/status.h"
#include "io/formats/hdf5/packing.h"

/* A dataset, or what users would take for one: a sparse matrix, or a link to nothing. */
typedef struct {
    char *name;
    int dimensions;
    rb_shape written;          /* the dataset's extent, with one or two dimensions */
    rb_shape shape;            /* the same, unless it is padded */
    double numbers;            /* how many it holds, in any shape or form; 0 for text */
    rb_type type;              /* that it is read as, if it has no refusal */
    rb_type file_type;         /* that holds what is stored, if it is numeric */
    const char *transposed_by; /* the program that shows its transpose, or NULL */
    rb_packing packing;
    bool is_numeric;       /* it may be refused all the same, for want of a filter */
    bool is_alias;         /* a link to another entry */
    bool is_auxiliary;     /* it serves another entry, as an index or a mask does */
    bool is_scale;         /* a dimension scale, such as a netCDF coordinate */
    bool is_part_of_frame; /* it has only some of the columns of a pandas frame */
    bool is_guessed; /* the file does not say who wrote it, and its implied gap rests on a guess */
    bool is_revised; /* release 0.1.0 read other values from it */
    char refusal[320];      /* why it cannot be an operand, and what to do; empty if it can */
    char reading[200];      /* how it is read, where that is not just as it is stored */
    char implied_text[160]; /* the implied gaps, in words */
    char shape_text[64], type_text[24], layout_text[64], filters_text[96];
} rb_entry;

/* The first refusal stands. */
void rb_entry_refuse(rb_entry *entry, const char *format, ...) RB_PRINTF(2);
void rb_entry_explain(rb_entry *entry, const char *format, ...) RB_PRINTF(2);

/* For the stand-in that some programs store for an array with no entries. */
void rb_entry_refuse_empty(rb_entry *entry, const char *what);

void rb_entry_transpose(rb_entry *entry, const char *maker);

/* Has the entry read through its packing, as a type that has NaN. */
void rb_entry_allow_nan(rb_entry *entry);

/* These add to the gaps of its packing. Only a declared one changes its type at once. */
void rb_entry_declare_gap(rb_entry *entry, long double fill);
void rb_entry_imply_gap(rb_entry *entry, long double fill, const char *meaning);
void rb_entry_imply_range(rb_entry *entry, long double least, long double most);

/* Whether it is called as a list of names is. */
bool rb_entry_is_names(const rb_entry *entry);

typedef struct {
    rb_entry *entries;
    int64_t count;
} rb_catalog;

/* Lists every dataset, or only `dataset` if that is not NULL. Free the catalog after a failure too.
 */
rb_status rb_catalog_read(rb_context *ctx, const char *path, const char *dataset,
                          rb_catalog *catalog);
void rb_catalog_free(rb_catalog *catalog);
