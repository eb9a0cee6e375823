/* All that the stages know of other ranks. The main thread posts the transfers ahead of need, and
 * polls them; a stage only waits for their ends. */
#pragma once

#include "engine/pipeline.h"

/* For the main thread. Opening is collective, and allocates the pipeline's buffers. Closing is too,
 * and releases them; call it after a failure as well. */
rb_status rb_grid_open(rb_pipeline *pipeline);
rb_status rb_grid_close(rb_pipeline *pipeline);

/* Page-locks the buffers on the host. It is slow, so the readers are started before this call. */
rb_status rb_grid_pin(rb_pipeline *pipeline);

/* Posts what it can, and polls. Sets `has_moved` if a transfer began or ended. */
rb_status rb_grid_progress(rb_pipeline *pipeline, bool *has_moved);

/* Whether any transfer is under way; and whether the device is idle until one ends. */
bool rb_grid_is_busy(const rb_pipeline *pipeline);
bool rb_grid_is_awaited(rb_pipeline *pipeline);

/* For a reader, before it reuses a buffer. Waits until so many shifts have sent their pieces. */
rb_status rb_grid_await_sent(rb_pipeline *pipeline, int64_t shifts);

/* For the loader. Waits for the next shift to arrive, and gives the memory with its piece, which is
 * the loader's until it releases the shift. */
rb_status rb_grid_await_shift(rb_pipeline *pipeline, void **received);
void rb_grid_release_shift(rb_pipeline *pipeline);

/* For the compute stage, in every layer of the grid. The first starts a sum over the layers, and
 * the second waits for its end. The third does both, or nothing where there is one layer. */
rb_status rb_grid_start_adding(rb_pipeline *pipeline, rb_layer_sum sum);
rb_status rb_grid_await_sums(rb_pipeline *pipeline);
rb_status rb_grid_add_now(rb_pipeline *pipeline, rb_layer_sum sum);
