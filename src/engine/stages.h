/* What the stages of the pipeline share. Private to the engine. */
#pragma once

#include "engine/checkpoint.h"
#include "engine/pipeline.h"

#include <stdatomic.h>

typedef struct rb_conductor rb_conductor;

struct rb_pipeline {
    rb_pipeline_setup setup;
    rb_buffers buffers;
    rb_exchange exchange;
    rb_conductor *conductor;
    rb_checkpoints checkpoints;

    rb_ring read_rings[RB_MOST_READERS];     /* each reader -> loader */
    rb_counter steps_loaded, steps_computed; /* loader <-> compute */
    rb_ring tiles;                           /* compute -> unloader */
    rb_ring write_ring;                      /* unloader -> writer */

    _Atomic int64_t bytes_read, bytes_sent, bytes_written;
    _Atomic uint64_t non_finite_complement; /* the unloader's part of a flaw tally */
    rb_block last_b;                        /* the part of B that the kernel had last */
    _Atomic double terms_done;
    rb_tally tally; /* the compute stage's part */
};

/* `number` tells the readers apart. */
typedef rb_status rb_stage(rb_pipeline *pipeline, int number);
rb_stage rb_stage_read, rb_stage_load, rb_stage_compute, rb_stage_unload, rb_stage_write,
    rb_stage_sync;

/* Has the main thread run `call` once every rank is ready for it, and waits. Every rank must ask
 * for the same calls in the same order, so only one stage of a run does. */
typedef rb_status rb_collective(rb_pipeline *pipeline, const void *arguments);
rb_status rb_pipeline_together(rb_pipeline *pipeline, rb_collective *call, const void *arguments);

/* Has the main thread vote at once. */
void rb_pipeline_wake(rb_pipeline *pipeline);

/* Adds what the unloader has seen so far to the compute stage's tally. */
static inline void rb_add_unloaded_flaws(const rb_pipeline *pipeline, rb_invalid_tally *tally) {
    if (!pipeline->non_finite_complement) return;
    tally->rows[RB_INVALID_ENTRY] = 1;
    tally->first_complement[RB_INVALID_ENTRY] = pipeline->non_finite_complement;
}

/* A block of an input, on the device. */
static inline rb_view rb_input_view(const rb_pipeline *pipeline, const rb_panel_place *place,
                                    rb_block block) {
    void *memory = rb_slot(pipeline->buffers.windows[place->holder], place->slot);
    const rb_job *job = pipeline->setup.plan->job;
    rb_view window = rb_operand_view(job->inputs[place->holder], memory, place->window);
    if (rb_job_is_packed(job, place->holder))
        window = rb_view_dense(memory, window.type, window.rows,
                               rb_job_window_stride(job, place->holder, window.cols));
    return rb_view_block(window, rb_block_within(block, place->window));
}

/* Pairs travel as rows of 64-bit words. */
static inline rb_contents rb_parcel_of_pairs(const rb_job *job, int64_t count) {
    return (rb_contents){{{0, count}, {0, rb_wide_record_bytes(job) / 8}}};
}

/* Memory that holds a part of the result. */
static inline rb_view rb_contents_view(rb_contents contents, void *memory) {
    return rb_view_dense(memory, contents.dataset ? contents.dataset->type : RB_I64,
                         contents.block.rows.count, contents.block.cols.count);
}
