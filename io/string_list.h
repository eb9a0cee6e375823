/* A list of strings in memory. */
#pragma once

#include "base/list.h"

typedef RB_LIST_OF(char *) rb_strings;

/* Adds a copy of `text`, or of its first `most_bytes`. */
rb_status rb_strings_add(rb_context *ctx, rb_strings *strings, const char *text,
                         int64_t most_bytes);
void rb_strings_free(rb_strings *strings);
