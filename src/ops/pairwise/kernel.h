/* What the parts of pairwise share. */
#pragma once

#include "job/operation.h"

/* The operation's own parameters. */
typedef struct {
    bool in_degrees; /* as places are stored; the kernel gets radians */
} rb_pairwise_params;

extern const rb_kernel rb_kernel_pairwise;

/* A step of the first pass, over a tile of several panels. */
rb_status rb_pairwise_row_stats(const rb_kernel_params *params, rb_device *device, rb_tile tile);

/* Finding the rows that the metric cannot measure, and warning of them. `stats` has room for the
 * tile's rows of the input, if rb_seeks_invalid_rows() says so. */
bool rb_seeks_invalid_rows(const rb_job *job, rb_input input);
rb_status rb_find_invalid_rows(rb_pipeline *pipeline, const rb_step *step, rb_input input,
                               rb_row_stats *stats);
void rb_warn_of_invalid_rows(const rb_job *job, const rb_invalid_count *invalid, bool may_be_more);

rb_status rb_check_distances(rb_check *check);
rb_status rb_recompute_distances(rb_check *check, struct rb_recomputing *rows);
