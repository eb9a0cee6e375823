/* What the engine does for an operation or a sink, on the compute thread. */
#pragma once

#include "engine/pipeline.h"

/* Call these around all work on the device, and never wait for another stage between them. A sink's
 * `take` and `needs` are called with work started, and must return with it started. */
rb_status rb_start_work(rb_pipeline *pipeline);
rb_status rb_finish_work(rb_pipeline *pipeline);

/* These need no rb_start_work(), and return when done. A copy's views may be on the host. */
rb_status rb_clear_now(rb_pipeline *pipeline, rb_view view);
rb_status rb_mirror_now(rb_pipeline *pipeline, rb_view square);
rb_status rb_copy_now(rb_pipeline *pipeline, rb_view to, rb_view from);

/* Returns RB_CANCELLED if the pipeline has been cancelled. Call it during long work. */
static inline rb_status rb_check_cancelled(rb_pipeline *pipeline) {
    return rb_counter_wait(&pipeline->steps_computed, 0);
}

/* Where a block of an input lies on the device, in a step that has it. */
rb_view rb_input_view(const rb_pipeline *pipeline, const rb_panel_place *place, rb_block block);

/* The usual step of an operation. It does nothing for an empty tile. */
rb_status rb_run_kernel(rb_pipeline *pipeline, rb_tile tile);

/* Adds up the layers' sums of a tile, so that the step's kept parts are complete, and fills in the
 * upper half of the one on the diagonal. */
rb_status rb_complete_sums(rb_pipeline *pipeline, const rb_step *step, rb_view sums);

/* The second part of that. It comes last, since the order of adding may differ between entries. */
rb_status rb_mirror_diagonal(rb_pipeline *pipeline, const rb_step *step, rb_view sums);

/* A sink fills one of its `outgoing` buffers between these two calls, which also start and finish
 * work on the device. The block then goes to the sink's `write`. */
rb_status rb_start_block(rb_pipeline *pipeline, void **memory);
rb_status rb_send_block(rb_pipeline *pipeline, rb_contents contents);

/* Whether a checkpoint before `step` covers some tiles of the step's stripe. */
static inline bool rb_stripe_is_open(const rb_step *step, const rb_checkpoint *checkpoint) {
    return step->stripe.count > 0 &&
           checkpoint->position.tile_start > checkpoint->position.round_start;
}

/* Writes a block of a dataset to the store. For the writer's thread. */
rb_status rb_write_block(rb_pipeline *pipeline, const rb_dataset *dataset, rb_block block,
                         const void *from);
