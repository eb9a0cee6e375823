/* Starts the stages of a pipeline, and coordinates the ranks from the main thread.
 *
 * The main thread polls the transfers, and beside them the ranks vote, by an allreduce that does
 * not block: whenever a stage has news, and several times a second otherwise. Failures and
 * checkpoints go by those votes, and no piece waits for one. */
#pragma once

#include "engine/pipeline.h"

/* Collective: a failure on any rank stops them all, with the same status. */
rb_status rb_pipeline_run(rb_pipeline *pipeline);

/* Runs a plan for one rank, with no checkpoints and no spill files. It is not collective. `result`
 * has the datasets' offsets in the store. */
rb_status rb_run_alone(const rb_plan *plan, rb_device *device, const rb_store *store,
                       const rb_result *result, rb_tally *tally, rb_seconds *seconds);
