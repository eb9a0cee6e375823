/* Works through a work list's tasks. Each is a leg of the run, with a plan and a pipeline of its
 * own, and a job that starts afresh has just one. */
#pragma once

#include "engine/pipeline.h"

typedef struct {
    rb_pipeline_setup setup; /* with the plan of the whole job, and no spill file */
    const rb_placement *placement;
    rb_split split; /* these two as they were asked for */
    rb_transport transport;
} rb_legs;

/* What there is to do. */
typedef struct {
    double terms, entries, flops;
    int64_t untouched_rows; /* of the result, that no task has a part in */
} rb_workload;

rb_workload rb_workload_of(rb_work_list *work);

rb_status rb_choose_transport(const rb_plan *plan, const rb_placement *placement,
                              rb_transport asked, rb_transport *chosen);

/* Collective. Leaves the output open. */
rb_status rb_run_legs(const rb_legs *legs, rb_tally *tally);
