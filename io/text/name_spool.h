/* Names that are spooled to a scratch file. Private to this folder. */
#pragma once

#include "io/names.h"
#include "io/text/row.h"

/* The file lies beside `path`, which is borrowed. */
rb_status rb_name_spool_open(rb_context *ctx, const char *path, rb_names **names);

/* Removes quoting, and any apostrophe that guards a formula. Add all names before reading any. */
rb_status rb_name_spool_add(rb_names *names, rb_cell cell);
