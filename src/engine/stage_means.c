/* The compute stage's first sweep under --center: the means of a tile's rows. */
#include "engine/compute.h"

static rb_status merge_row_sums(rb_pipeline *pipeline, const void *arguments) {
    const rb_view *sums = arguments;
    rb_world_reduce(pipeline->setup.world, sums->data, (int)sums->rows, RB_SUM_TWO_DOUBLES);
    return RB_OK;
}

static rb_status turn_sums_into_means(rb_pipeline *pipeline, int64_t rows) {
    rb_device *device = pipeline->setup.device;
    rb_sum *means = pipeline->buffers.host_row_means;
    rb_view on_host = rb_view_dense(means, RB_F64, rows, 2);
    rb_view on_device = rb_view_dense(pipeline->buffers.row_means, RB_F64, rows, 2);
    RB_TRY(rb_device_copy(device, RB_STREAM_COMPUTE, on_host, on_device));
    if (rb_plan_sums_across_ranks(pipeline->setup.plan))
        RB_TRY(rb_pipeline_together(pipeline, merge_row_sums, &on_host));
    RB_TRY(rb_start_work(pipeline));
    for (int64_t row = 0; row < rows; row++)
        means[row] = rb_sum_mean(means[row], (double)pipeline->setup.plan->job->k);
    RB_TRY(device->backend->copy(device, RB_STREAM_COMPUTE, on_device, on_host));
    return rb_finish_work(pipeline);
}

rb_status rb_add_to_means(rb_pipeline *pipeline, const rb_step *step) {
    rb_device *device = pipeline->setup.device;
    rb_sum *sums = pipeline->buffers.row_means;
    rb_tile tile = rb_step_tile(pipeline, step);
    rb_view a = tile.a, b = tile.b;
    RB_TRY(rb_start_work(pipeline));
    RB_TRY(device->backend->add_row_sums(device, a, sums, step->first));
    RB_TRY(device->backend->add_row_sums(device, b, sums + a.rows, step->first));
    RB_TRY(rb_finish_work(pipeline));
    return step->last ? turn_sums_into_means(pipeline, a.rows + b.rows) : RB_OK;
}
