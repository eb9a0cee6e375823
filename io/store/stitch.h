/* Joins the parts of a result, each computed with --rows, into one file. */
#pragma once

#include "io/store/output.h"

typedef struct {
    char *const *paths; /* the parts in any order, or one file that is stitched already */
    int count;
    const char *command_line;
    bool is_virtual; /* the output reads from the parts, and holds no copy of their values */
} rb_stitch_options;

/* Writes and commits the output. Fails unless the parts hold each row of one job once. */
rb_status rb_stitch(const rb_stitch_options *options, rb_output *output);
