/* Kinds of file that we know but do not read. */
#pragma once

#include "io/format.h"

/* Fails for such a file, with its kind and a way to convert it. */
rb_status rb_refuse_foreign(rb_context *ctx, const rb_file_start *start);
