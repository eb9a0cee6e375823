/* For a sink whose state is one array of 64-bit words on the device, which starts as zeros and
 * takes in all of a rank's tiles. Each rank of each run leaves such an array, and the sink's
 * `finish` merges them. */
#pragma once

#include "engine/merge.h"
#include "engine/pipeline.h"

/* The first member of the sink's state. */
typedef struct {
    int64_t *words, count;
    bool is_started;
} rb_running;

rb_running rb_running_lay_out(int64_t count, rb_arenas *from, rb_slots *outgoing);

/* Each serves as the hook of that name. The sink's cost must say that it `spills`, and name no
 * `state_row_bytes`: then a checkpoint covers exactly the tiles that have been closed. */
rb_status rb_running_open_tile(rb_pipeline *pipeline, const rb_step *step, rb_tile *tile);
rb_status rb_running_close_tile(rb_pipeline *pipeline, const rb_step *step, rb_tile_values tile);
rb_status rb_running_save(rb_pipeline *pipeline, const rb_step *step, rb_checkpoint *checkpoint);

/* Calls `add` for each word of each saved array that is not zero. Local to the calling rank. */
typedef void rb_word_adder(int64_t *merged, int64_t index, int64_t word);
rb_status rb_running_merge(const rb_merge *merge, rb_word_adder *add, int64_t *merged);
