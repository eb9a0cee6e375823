/* --exclude-same: a whole number for each row, which keeps rows of one group from pairing. The
 * vectors are the job's `side_inputs`, and are read a tile at a time. */
#pragma once

#include "job/hooks.h"

/* `of_b` is NULL with one operand. Comes once the job has its shape. */
rb_status rb_groups_open(rb_job *job, const char *of_a, const char *of_b);

/* Collective. Fails if a group is no whole number. */
rb_status rb_groups_inspect(const rb_job *job);

/* The groups of some rows of A or of B. `groups` has room for a double for each. */
rb_status rb_groups_read(const rb_job *job, rb_input input, rb_span rows, int64_t *groups);

typedef struct {
    int64_t *on_device[2], *on_host;
    rb_span held[2];
} rb_group_buffers;

rb_group_buffers rb_groups_lay_out(const rb_plan *plan, rb_arenas *from);

/* Brings the groups of a tile to the device, and gives them to its selection. */
rb_status rb_groups_load(rb_pipeline *pipeline, rb_group_buffers *buffers, rb_tile *tile);
