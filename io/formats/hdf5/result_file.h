/* What a file that rowblock wrote says of itself, beyond the values of its datasets. */
#pragma once

#include "io/source.h"

/* The command line that computed the result in an HDF5 file, or NULL if rowblock did not write the
 * file. After `stitch` it is that of the first part, if the file has kept it. Free it. */
rb_status rb_result_file_command(rb_context *ctx, const char *path, char **command_line);

/* Whether such a line, which may be NULL, runs that command. */
bool rb_line_runs(const char *command_line, const char *command);

/* Whether it is one whose result may be a list of pairs or neighbours. */
bool rb_line_may_list(const char *command_line);

/* The row of the whole result that the file's first row is: 0, except after --rows. */
rb_status rb_result_file_first_row(rb_context *ctx, const char *path, int64_t *row);

/* Gives NULL if the file has no such list. */
rb_status rb_result_file_names(rb_context *ctx, const char *path, rb_name_list list,
                               rb_names **names);

/* A result's names belong to the rows of its operands. An axis that counts pairs, or a row's
 * neighbours, may be just as long by chance; this takes the names off it. */
rb_status rb_drop_names_of_other_axes(rb_source *source);

/* A result of one operand keeps the names once. This gives them to its columns too. */
rb_status rb_name_both_axes(rb_source *source);
