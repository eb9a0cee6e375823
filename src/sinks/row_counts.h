/* How many pairs each of some rows has selected, counted on the device. Call clear, add and fetch
 * between rb_start_work() and rb_finish_work(). */
#pragma once

#include "engine/pipeline.h"
#include "kernels/method.h"

/* Each has an entry for every row of a stripe, and one more. */
typedef struct {
    int64_t *on_device, *on_host;
} rb_row_counts;

static inline rb_row_counts rb_row_counts_lay_out(const rb_plan *plan, rb_arenas *from) {
    rb_row_counts counts;
    RB_TAKE(&from->device, counts.on_device, plan->tile.rows + 1);
    RB_TAKE(&from->pinned, counts.on_host, plan->tile.rows + 1);
    return counts;
}

static inline rb_status rb_row_counts_clear(rb_device *device, rb_row_counts counts, int64_t rows) {
    return rb_fill_zero(device, rb_view_dense(counts.on_device, RB_F64, 1, rows));
}

/* `first_row` is the row of the result that the first entry stands for. */
static inline rb_status rb_row_counts_add(rb_device *device, rb_row_counts counts,
                                          int64_t first_row, const rb_candidates *candidates) {
    int64_t *own = counts.on_device + (candidates->block.rows.first - first_row);
    return candidates->join ? device->backend->join->count_pairs(device, candidates->join, own)
                            : device->backend->search->count_pairs(device, candidates, own);
}

static inline rb_status rb_row_counts_fetch(rb_device *device, rb_row_counts counts, int64_t rows) {
    return rb_copy_array(device, counts.on_host, counts.on_device, RB_I64, rows);
}
