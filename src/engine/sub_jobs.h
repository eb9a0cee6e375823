/* Works through a work list. Each task is a sub-job, with a plan and a pipeline of its own, and a
 * job that starts afresh has just one. */
#pragma once

#include "engine/pipeline.h"

/* The work that is left in a work list. */
typedef struct {
    double terms, entries, flops;
    int64_t untouched_rows; /* rows of the result that are in no task */
} rb_workload;

rb_workload rb_workload_of(rb_work_list *work);

rb_status rb_choose_transport(const rb_plan *plan, rb_transport asked, rb_transport *chosen);

/* Collective. `model` has the fields of a pipeline that a caller sets, with the plan of the whole
 * job, the requested transport and no spill file. Adds to its tally, and leaves the output open. */
rb_status rb_run_sub_jobs(rb_pipeline *model);
