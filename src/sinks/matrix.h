/* What a sink of whole tiles can share with the plain matrix. */
#pragma once

#include "job/sink.h"

rb_sink_cost rb_matrix_cost(const rb_job *job);
void *rb_matrix_lay_out(const rb_plan *plan, rb_arenas *from, rb_slots *outgoing);
rb_status rb_matrix_open_tile(rb_pipeline *pipeline, const rb_step *step, rb_tile *tile);
rb_status rb_matrix_close_tile(rb_pipeline *pipeline, const rb_step *step, rb_tile_values tile);

/* Where the pair lies in a condensed matrix of `n` rows, for row < col. */
static inline int64_t rb_condensed_place(int64_t n, int64_t row, int64_t col) {
    return row * n - row * (row + 1) / 2 + (col - row - 1);
}
