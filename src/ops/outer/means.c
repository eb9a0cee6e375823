/* The first pass under --center: the means of a tile's rows, held in two doubles. */
#include "ops/outer/kernel.h"

#include "engine/grid.h"
#include "engine/services.h"

static rb_status finish_means(rb_pipeline *pipeline, rb_view on_device, rb_sum *means) {
    rb_view on_host = rb_view_dense(means, RB_F64, on_device.rows, 2);
    if (rb_plan_sums_across_ranks(pipeline->plan)) RB_TRY(rb_grid_merge_sums(pipeline, on_device));
    RB_TRY(rb_copy_now(pipeline, on_host, on_device));
    for (int64_t row = 0; row < on_device.rows; row++)
        means[row] = rb_sum_mean(means[row], (double)pipeline->job->k);
    return rb_copy_now(pipeline, on_device, on_host);
}

rb_status rb_outer_step(rb_pipeline *pipeline, const rb_step *step, rb_tile tile) {
    if (!step->is_first_pass || rb_cells(step->tile) == 0) return rb_run_kernel(pipeline, tile);
    rb_device *device = pipeline->device;
    rb_sum *sums = rb_take_means(&tile.workspace, tile.a.rows, tile.b.rows);
    RB_TRY(rb_start_work(pipeline));
    RB_TRY(device->backend->add_row_sums(device, tile.a, sums, step->first));
    RB_TRY(device->backend->add_row_sums(device, tile.b, sums + tile.a.rows, step->first));
    RB_TRY(rb_finish_work(pipeline));
    if (!step->last) return RB_OK;
    return finish_means(pipeline, rb_view_dense(sums, RB_F64, tile.a.rows + tile.b.rows, 2),
                        rb_take_means(&tile.host_workspace, tile.a.rows, tile.b.rows));
}
