/* A .bed does not say how many samples it has, and its size gives that only to within four. So the
 * last byte of its variants is checked against the number of lines in the .fam. */
#pragma once

#include "io/file.h"

/* `bed` has a row of bytes for each of shape.rows variants, and shape.cols is the .fam's count.
 * Reads a sample of the variants, and fails if they show that the count is wrong. */
rb_status rb_check_padding(rb_context *ctx, const rb_file_matrix *bed, rb_shape shape,
                           const char *fam_path);
