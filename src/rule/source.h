/* The rule compiler's input: the text of a rule, and the operands that it will run on. */
#pragma once

#include "base/span.h"
#include "base/type.h"

typedef struct {
    const char *name; /* for messages */
    const char *text; /* with LF between its lines, and a 0 after it */
    int64_t length;
    bool is_expression; /* as if it followed "keep" */
    bool may_join;

    /* Of A and of B. */
    rb_type types[2];
    rb_shape shapes[2];
} rb_rule_source;
