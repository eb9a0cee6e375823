/* Saving a pipeline's work while it runs. Private to the engine.
 *
 * The ranks agree on a checkpoint step: one that none has begun. Before that step the compute stage
 * writes its unfinished work to a spill file, and waits only until the other ranks are there too.
 * The sync stage follows all earlier work to the disk, and then the journal records what is left.
 */
#pragma once

#include "engine/pipeline.h"

typedef struct {
    int64_t stop, overdue, due, saved, synced;
} rb_checkpoint_votes;

void rb_checkpoints_start(rb_checkpoints *self);

/* For the main thread. The second is collective, takes the sums of the ranks' votes, and gives
 * RB_STOPPED once a stop that was asked for has saved what it can. */
rb_checkpoint_votes rb_checkpoint_vote(const rb_pipeline *pipeline);
rb_status rb_checkpoint_act(rb_pipeline *pipeline, rb_checkpoint_votes votes);

/* The compute stage asks the first before each step. If the answer is yes, it saves its work and
 * calls the second, which returns once every rank has done so. */
bool rb_checkpoint_comes_before(rb_checkpoints *self, int64_t step);
rb_status rb_checkpoint_pass(rb_pipeline *pipeline);

/* Waits until this rank's writes so far are on the disk. */
rb_status rb_sync_work(const rb_pipeline *pipeline);
