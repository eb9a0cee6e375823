/* Unfinished work, between the device and a spill file. For the compute thread. */
#pragma once

#include "engine/pipeline.h"

/* The accumulators of a step's tile, at a checkpoint before that step and in a later run. */
rb_status rb_save_sums(rb_pipeline *pipeline, const rb_step *step, rb_tile tile);
rb_status rb_restore_sums(rb_pipeline *pipeline, const rb_step *step, rb_tile tile);

/* Saves a sink's state, which lies in some views on the device, and stands for a block of the
 * result. At a checkpoint it replaces what the last one saved. With no `checkpoint` it is final.
 * The sink's `finish` gets every final state, and the last one of each run that was cut short. */
rb_status rb_save_state(rb_pipeline *pipeline, rb_checkpoint *checkpoint, rb_saved_kind kind,
                        rb_block of, const rb_view *views, int count);
