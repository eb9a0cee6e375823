/* Turns the text of a rule into checked, plain data. docs/rules.md describes the language. */
#pragma once

#include "base/rule.h"
#include "base/status.h"
#include "rule/source.h"

/* A mistake gives RB_ERROR_USAGE, and a message that shows its place. Free the rule after a failure
 * too. The rule holds no pointer into `source`. */
rb_status rb_rule_compile(rb_context *ctx, const rb_rule_source *source, rb_rule *rule);
void rb_rule_free(rb_rule *rule);
