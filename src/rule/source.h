/* The rule compiler's input: the text of a rule, and the operands that it will run on. */
#pragma once

#include "base/span.h"
#include "base/type.h"

typedef struct {
    const char *name; /* for messages */
    const char *text; /* with LF between its lines, and a 0 after it */
    int64_t length;
    bool is_expression; /* the text is one expression, as if after "keep" */
    bool may_join;      /* false under --kernel direct */

    /* The types and shapes of A and B. */
    rb_type types[2];
    rb_shape shapes[2];
} rb_rule_source;
