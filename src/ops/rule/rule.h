/* The pairs of rows that a rule keeps, each with the record that the rule emits. */
#pragma once

#include "ops/common/opening.h"

typedef struct {
    rb_row_operands operands;
    rb_sink_choice kept;
    const char *path, *where; /* one of these: a file, or an expression */
    rb_method method;
} rb_rule_options;

rb_status rb_rule_open(rb_context *ctx, const rb_rule_options *options,
                       const rb_result_options *result, rb_job *job);
