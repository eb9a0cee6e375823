/* What the parts of the rule operation share. */
#pragma once

#include "job/operation.h"

/* The operation's own parameters. */
typedef struct {
    rb_rule rule;
    rb_key_sample keys;
} rb_rule_params;

static inline const rb_rule *rb_rule_of(const rb_job *job) {
    return &((const rb_rule_params *)job->params.own)->rule;
}

static inline rb_key_sample rb_keys_of(const rb_kernel_params *params) {
    return ((const rb_rule_params *)params->own)->keys;
}

extern const rb_kernel rb_kernel_rule;

/* Runs the kernel on a tile whose `b` rows need not be adjacent in B. `b_numbers` is a
 * column of i64 on the device, with their numbers in rising order. */
rb_status rb_rule_search_rows(const rb_kernel_params *params, rb_device *device,
                              const rb_tile *tile, rb_view b_numbers);

/* The two parts of a tile's cost: indexing and looking up its rows, and testing pairs. */
double rb_rule_lookup_seconds(const rb_rates *rates, rb_extent extent);
double rb_rule_pairs_per_second(const rb_kernel_params *params, const rb_rates *rates);

/* Samples the join keys, so that the planner knows how many rows share one. Every rank reads the
 * same rows, and so gets the same estimate. */
rb_status rb_sample_keys(const rb_job *job, rb_key_sample *found);

/* Refuses a rule that depends on the sign of a u64 column with values from 2^63 up. */
rb_status rb_inspect_signs(rb_job *job);

/* Converts records to the result's type, in place. Fails at a value that the type cannot hold. */
rb_status rb_narrow_records(rb_pipeline *pipeline, rb_view records, rb_block place);

rb_status rb_check_rule(rb_check *check);
