/* Checkpoints of a running pipeline. Private to the engine.
 *
 * The ranks agree on a step that none has begun. Before that step, each compute stage writes its
 * unfinished work to a spill file, and waits until the other ranks have done so too. The sync stage
 * then flushes all earlier work to the disk, and the journal records the tasks that are left. */
#pragma once

#include "engine/pipeline.h"

typedef struct {
    int64_t stop, overdue, due, saved, synced;
} rb_checkpoint_votes;

void rb_checkpoints_start(rb_checkpoints *self);

/* This rank's votes. For the main thread. */
rb_checkpoint_votes rb_checkpoint_vote(const rb_pipeline *pipeline);
/* Advances the protocol, given the sums of all ranks' votes. Collective, and for the main thread.
 * After a request to stop, it returns RB_STOPPED once all that can be saved is saved. */
rb_status rb_checkpoint_advance(rb_pipeline *pipeline, rb_checkpoint_votes votes);

/* The compute stage calls this before each step. True if it must first save its work. */
bool rb_checkpoint_is_due(rb_checkpoints *self, int64_t step);
/* Reports that this rank has saved its work, and waits until every rank has. */
rb_status rb_checkpoint_barrier(rb_pipeline *pipeline);

/* Waits until this rank's writes so far are on the disk. */
rb_status rb_sync_work(const rb_pipeline *pipeline);
