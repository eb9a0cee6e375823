/* The pairs of rows that a rule keeps, each with the record that the rule emits. */
#pragma once

#include "ops/common/opening.h"

typedef struct {
    rb_row_operands operands;
    rb_sink_choice kept;
    const char *path, *text, *where; /* one of these: a file, its text, or an expression */
    rb_method method;
} rb_rule_request;

rb_status rb_rule_open(rb_context *ctx, const rb_rule_request *options,
                       const rb_result_options *result, rb_job *job);
