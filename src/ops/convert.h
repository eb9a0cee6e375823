/* Copies a matrix from one kind of file to another, in one process. These stream through a small
 * buffer, and leave a whole file or none. */
#pragma once

#include "io/store/output.h"
#include "io/text/dialect.h"

typedef struct {
    const char *operand, *name, *command_line;
    rb_type type; /* RB_TYPES for the source's own */
    bool is_raw;
    rb_dialect dialect; /* its `cols` serves a raw file too */
} rb_import_options;

rb_status rb_import(const rb_import_options *options, rb_output *output);

typedef enum { RB_AS_CSV, RB_AS_TSV, RB_AS_NPY, RB_AS_RAW, RB_AS_PNG, RB_AS_GCTA } rb_export_format;

typedef struct {
    const char *operand, *encoding;
    rb_export_format format; /* any but the last, which is io/gcta.h's */
    bool may_be_list;        /* the operand is a whole result, of a command that can list pairs */
    bool has_one_operand;    /* it is in a result whose rows and columns are the same things */
} rb_export_options;

/* Text goes to standard output if the path is "-". */
rb_status rb_export(const rb_export_options *options, rb_output *output);
