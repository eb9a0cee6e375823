/* Works through a work list. Each task is a sub-job, with a plan and a pipeline of its own, and a
 * job that starts afresh has just one. */
#pragma once

#include "engine/pipeline.h"

/* What there is to do. */
typedef struct {
    double terms, entries, flops;
    int64_t untouched_rows; /* of the result, that no task has a part in */
} rb_workload;

rb_workload rb_workload_of(rb_work_list *work);

rb_status rb_choose_transport(const rb_plan *plan, const rb_placement *placement,
                              rb_transport asked, rb_transport *chosen);

/* Collective. `model` has the caller's part of a pipeline: the plan of the whole job, the transport
 * as it was asked for, and no spill file. Its tally is added to. The output is left open. */
rb_status rb_run_sub_jobs(rb_pipeline *model, const rb_placement *placement, rb_split split);
