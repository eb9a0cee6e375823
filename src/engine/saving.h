/* Saves unfinished work from the device to a spill file, and restores it. For the compute
 * thread. */
#pragma once

#include "engine/pipeline.h"

/* Saves the accumulators of a step's tile at a checkpoint, or restores them in a later run. */
rb_status rb_save_sums(rb_pipeline *pipeline, const rb_step *step, rb_tile tile);
rb_status rb_restore_sums(rb_pipeline *pipeline, const rb_step *step, rb_tile tile);

/* Saves a sink's state for the block `of` of the result, from `views` on the device. With a
 * `checkpoint` the state is provisional, and replaces the previous checkpoint's; with NULL it is
 * final. The sink's `finish` gets every final state, and the last provisional one of each
 * interrupted run. */
rb_status rb_save_state(rb_pipeline *pipeline, rb_checkpoint *checkpoint, rb_saved_kind kind,
                        rb_block of, const rb_view *views, int count);
