/* D[i][j] = the distance between row i of A and row j of B; or what a sink keeps of D. */
#pragma once

#include "ops/common/opening.h"

typedef struct {
    rb_row_operands operands;
    rb_sink_choice kept;
    rb_metric metric;
    double p, within;
    bool degrees, has_within;
    const char *groups, *groups_b; /* of --exclude-same, or NULL */
    rb_method method;
} rb_pairwise_request;

rb_status rb_pairwise_open(rb_context *ctx, const rb_pairwise_request *options,
                           const rb_result_options *result, rb_job *job);
