/* Turns the text of a rule into checked, plain data. docs/rules.md describes the language. */
#pragma once

#include "base/rule.h"
#include "base/span.h"
#include "base/status.h"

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

/* A mistake gives RB_ERROR_USAGE, and a message that shows its place. Free the rule after a failure
 * too. It keeps nothing of the source. */
rb_status rb_rule_compile(rb_context *ctx, const rb_rule_source *source, rb_rule *rule);
void rb_rule_free(rb_rule *rule);
