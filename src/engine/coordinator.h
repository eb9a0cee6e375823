/* Starts the stages of a pipeline, and coordinates the ranks from the main thread.
 *
 * The ranks vote, by an allreduce, whenever a stage has an event, and several times a second
 * otherwise. A transfer starts only when all have voted for it, and failures are reported by vote
 * too. So no rank is left inside a collective call that another will never make. */
#pragma once

#include "engine/pipeline.h"

/* Collective: a failure on any rank stops them all, with the same status. */
rb_status rb_pipeline_run(rb_pipeline *pipeline);

/* Runs a plan for one rank, with no checkpoints and no spill files. It is not collective. `result`
 * has the datasets' offsets in the store. */
rb_status rb_run_alone(const rb_plan *plan, rb_device *device, const rb_store *store,
                       const rb_result *result, rb_tally *tally, rb_seconds *seconds);
