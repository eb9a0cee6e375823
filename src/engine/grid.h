/* All that the stages know of other ranks: who owns a piece, and transfers between devices. */
#pragma once

#include "engine/pipeline.h"

/* The rank that reads piece `number` of the inputs that are shared, and passes it on. */
static inline int rb_grid_owner(const rb_plan *plan, int64_t number) {
    return (int)(number % plan->ranks);
}

typedef struct rb_transfer {
    enum {
        RB_BROADCAST,   /* from the root's `from`, on its host, to each rank's block */
        RB_REDUCE,      /* adds up the ranks' blocks in the root's */
        RB_MERGE_TOTALS /* adds up blocks of rb_sum on the hosts, in place on every rank */
    } kind;
    rb_view block;
    int root;
    void *from;
} rb_transfer;

/* Every rank must begin the same transfers in the same order, so only one stage of a run does. It
 * has one under way at a time, and keeps `transfer` and its memory until the wait has returned. */
void rb_grid_begin(rb_pipeline *pipeline, const rb_transfer *transfer);
rb_status rb_grid_wait(rb_pipeline *pipeline);

/* For the main thread, once every rank has begun the transfer. */
rb_status rb_grid_run_transfer(rb_pipeline *pipeline);
