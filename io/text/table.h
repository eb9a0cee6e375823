/* A table in a text file, as a source. */
#pragma once

#include "io/source.h"
#include "io/text/dialect.h"

/* Parses all of it at once, into nameless scratch files beside the path `beside`, which is
 * borrowed. Notes what it guessed. */
rb_status rb_table_read(rb_context *ctx, const char *path, rb_dialect dialect, rb_type type,
                        const char *beside, rb_source **source);
