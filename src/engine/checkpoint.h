/* Saving a pipeline's work while it runs. Private to the engine.
 *
 * The ranks agree on a cut: a step that none has begun. There the compute stage puts its unfinished
 * work on a spill file, and waits only until the other ranks are there too. The sync stage follows
 * what came before the cut to the disk, and then the journal hears what is left. */
#pragma once

#include "checkpoint/work_list.h"
#include "engine/ring.h"
#include "plan/schedule.h"

#include <stdatomic.h>

typedef struct {
    /* What the ranks agreed on. The position may lie before the step, where what has been done
     * since then would cost too much to save. */
    int64_t step;
    rb_position position;
    double safe_until;
    rb_side_id file;

    /* What the compute stage had come to. */
    int64_t tiles_published, kept_count, pairs;
    rb_invalid_tally invalid[2];
    rb_spill provisional;
} rb_cut;

typedef struct {
    pthread_mutex_t gate; /* for `steps_begun` and the cut's step */
    int64_t steps_begun;
    rb_cut cut;
    rb_counter made, passed; /* cuts: by this rank, and by all */
    int64_t cuts_made;       /* the compute stage's own count */
    atomic_bool is_made, is_synced;

    /* The main thread's own. */
    enum { RB_NO_CUT, RB_CUT_AHEAD, RB_CUT_SYNCING } phase;
    int64_t recorded_step;
    double started, next_try, stopping_since;
    bool is_stopping, is_last_cut;
} rb_checkpoints;

typedef struct {
    int64_t stop, overdue, due, made, synced;
} rb_checkpoint_votes;

typedef struct rb_pipeline rb_pipeline;

void rb_checkpoints_start(rb_checkpoints *self);
void rb_checkpoints_cancel(rb_checkpoints *self);

/* For the main thread. The second is collective, takes the sums of the ranks' votes, and gives
 * RB_STOPPED once a stop that was asked for has saved what it can. */
rb_checkpoint_votes rb_checkpoint_vote(const rb_pipeline *pipeline);
rb_status rb_checkpoint_act(rb_pipeline *pipeline, rb_checkpoint_votes votes);

/* For the compute stage, before each step: true if it must first make the cut, and then pass it. */
bool rb_cut_comes_before(rb_checkpoints *self, int64_t step);
rb_status rb_cut_pass(rb_pipeline *pipeline);
