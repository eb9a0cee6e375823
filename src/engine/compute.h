/* What the parts of the compute stage share. Private to the engine. */
#pragma once

#include "engine/stages.h"

/* Work on the device lies between these two, and waiting for other stages never does. */
rb_status rb_start_work(rb_pipeline *pipeline);
rb_status rb_finish_work(rb_pipeline *pipeline);

/* For a long stretch of work: RB_CANCELLED once the pipeline is. */
static inline rb_status rb_notice_cancelling(rb_pipeline *pipeline) {
    return rb_counter_wait(&pipeline->steps_computed, 0);
}

/* The step's panels and workspace, with a `c` that has a shape but no data. */
rb_tile rb_step_tile(const rb_pipeline *pipeline, const rb_step *step);

/* Under kinship, the calls that the tile's pairs share, if they are counted. Else no data. */
rb_view rb_step_calls(const rb_pipeline *pipeline, const rb_step *step);

/* The entries of the step's tile that the job needs. */
double rb_step_entries(const rb_job *job, const rb_step *step);

rb_status rb_add_to_means(rb_pipeline *pipeline, const rb_step *step);
rb_status rb_deliver_tile(rb_pipeline *pipeline, const rb_step *step, rb_view c);

/* Adds up the ranks' sums at the tile's writer, and there fills in a diagonal tile's upper half. */
rb_status rb_complete_sums(rb_pipeline *pipeline, const rb_step *step, rb_view sums);

/* The unfinished sums of a step's tile, at a cut before that step and in a later run. */
rb_status rb_save_sums(rb_pipeline *pipeline, const rb_step *step);
rb_status rb_restore_sums(rb_pipeline *pipeline, const rb_step *step);

/* Opens the cut's spill file, unless it is open. */
rb_status rb_open_drafts(rb_pipeline *pipeline);

/* Writes a view on the device to a spill file, behind `bytes`, which grows by it. */
rb_status rb_shelve(rb_pipeline *pipeline, const rb_spill *spill, rb_view view, rb_span *bytes);

/* The sink of a search. It keeps a stripe's lists, or counts, from step to step. */
typedef struct {
    rb_consumer sink;
    rb_pipeline *pipeline;
    rb_span stripe;
    int64_t listed_to;  /* the stripe's pairs before this column are in a list that has ended */
    int64_t lists_kept; /* on the pipeline's spill file, or on their way there */
    double step_pairs, unpaced_pairs; /* not yet in the progress */
} rb_searcher;

rb_searcher rb_searcher_of(rb_pipeline *pipeline);

/* For every step, also one whose tile is empty. */
rb_status rb_searcher_take_step(rb_searcher *self, const rb_step *step);

/* At a cut before `step`: saves what the stripe has so far. */
rb_status rb_searcher_make_cut(rb_searcher *self, const rb_step *step, rb_cut *cut);
