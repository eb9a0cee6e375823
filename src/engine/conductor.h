/* Starts the stages of a pipeline, and conducts them from the main thread.
 *
 * The ranks vote whenever something happens, and several times a second otherwise. A transfer
 * starts only when all have voted for it, and a failure is just another vote. So no rank is ever
 * left inside a call that another will never make. */
#pragma once

#include "engine/pipeline.h"

/* Collective: a failure on any rank stops them all, with the same status. */
rb_status rb_pipeline_run(rb_context *ctx, rb_pipeline *pipeline);

/* Runs a plan for one rank, with no checkpoints and no spill files. It is not collective. `result`
 * has the datasets' offsets in the store. */
rb_status rb_run_alone(const rb_plan *plan, rb_device *device, const rb_store *store,
                       const rb_result *result, rb_tally *tally, rb_seconds *seconds);
