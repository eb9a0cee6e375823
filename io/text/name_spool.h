/* Names that are spooled to a scratch file. Private to this folder. */
#pragma once

#include "io/names.h"
#include "io/text/row.h"

/* The file lies beside `path`, which is borrowed. */
rb_status rb_name_spool_open(rb_context *ctx, const char *path, rb_names **names);

/* Removes the cell's quoting, and any apostrophe that guards a formula. Add all names before the
 * first is read. */
rb_status rb_name_spool_add(rb_names *names, rb_cell cell);
