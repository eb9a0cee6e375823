/* Runs a plan. Each stage is a plain blocking loop on a thread of its own, so all of them overlap:
 *
 *   readers -> loader -> compute -> unloader -> writer
 *
 * Bounded rings of buffers join them. The main thread conducts: it alone calls MPI. */
#ifndef RB_ENGINE_PIPELINE_H
#define RB_ENGINE_PIPELINE_H

#include "engine/plan.h"
#include "engine/timeline.h"
#include "io/output.h"
#include "mpi/exchange.h"

typedef struct {
    const rb_world *world;
    const rb_plan *plan;
    rb_device *device;
    rb_transport transport;
    rb_output *output; /* open; the pipeline finishes it */
    const rb_dataset *dataset;
    rb_timeline *timeline;
} rb_pipeline_setup;

/* What one rank did. */
typedef struct {
    rb_traffic bytes;
    int64_t panels_by_method[RB_METHODS];
} rb_tally;

/* Collective: a failure on any rank stops them all, with the same status. */
rb_status rb_pipeline_run(const rb_pipeline_setup *setup, rb_tally *tally);

#endif
