/* The pairs of rows that a rule keeps, each with the record that the rule emits. */
#pragma once

#include "ops/common/opening.h"

typedef struct {
    rb_row_operands operands;
    rb_sink_choice kept;
    const char *path, *where; /* one of these: a file, or an expression */
    rb_method method;
    int64_t memory; /* for the sample of a join's keys, which comes before the plan */
} rb_rule_options;

rb_status rb_rule_open(const rb_rule_options *options, const rb_result_options *result,
                       rb_job *job);
