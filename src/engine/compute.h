/* What the parts of the compute stage share. Private to the engine. */
#ifndef RB_ENGINE_COMPUTE_H
#define RB_ENGINE_COMPUTE_H

#include "engine/stages.h"

/* Work on the device lies between these two, and waiting for other stages never does. */
rb_status rb_start_work(rb_pipeline *pipeline);
rb_status rb_finish_work(rb_pipeline *pipeline);

/* The step's panels and workspace, with a `c` that has a shape but no data. */
rb_tile rb_step_tile(const rb_pipeline *pipeline, const rb_step *step);

/* Under kinship, the calls that the tile's pairs share, if they are counted. Else no data. */
rb_view rb_step_calls(const rb_pipeline *pipeline, const rb_step *step);

/* The entries of the step's tile that the job needs. */
double rb_step_entries(const rb_job *job, const rb_step *step);

rb_status rb_add_to_means(rb_pipeline *pipeline, const rb_step *step);
rb_status rb_deliver_tile(rb_pipeline *pipeline, const rb_step *step, rb_view c);

/* The sink of a search. It keeps a stripe's lists, or counts, from step to step. */
typedef struct {
    rb_sink sink;
    rb_pipeline *pipeline;
    int64_t round;
    rb_span stripe, last_cols;
    double step_pairs, unpaced_pairs; /* not yet in the progress */
} rb_searcher;

rb_searcher rb_searcher_of(rb_pipeline *pipeline);

/* For every step, also one whose tile is empty. */
rb_status rb_searcher_take_step(rb_searcher *self, const rb_step *step);

#endif
