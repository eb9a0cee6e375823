/* The compute stage's last step for a dense tile: from its sums to parcels on the device. */
#include "engine/compute.h"

typedef struct {
    rb_view tile;
    int root;
} reduction;

static rb_status reduce(rb_pipeline *pipeline, const void *arguments) {
    const reduction *sum = arguments;
    if (sum->root != pipeline->setup.world->rank) pipeline->bytes_sent += rb_view_bytes(sum->tile);
    return rb_exchange_reduce(&pipeline->exchange, sum->tile, sum->root);
}

/* Mirroring comes after the reduction, whose order of adding may differ from entry to entry. */
rb_status rb_complete_sums(rb_pipeline *pipeline, const rb_step *step, rb_view sums) {
    if (rb_plan_sums_across_ranks(pipeline->setup.plan))
        RB_TRY(rb_pipeline_together(pipeline, reduce, &(reduction){sums, step->writer}));
    if (!step->diagonal || step->writer != pipeline->setup.world->rank) return RB_OK;
    RB_TRY(rb_start_work(pipeline));
    RB_TRY(pipeline->setup.device->backend->mirror(pipeline->setup.device, sums));
    return rb_finish_work(pipeline);
}

/* With no data in `from`, every entry is `fill`. */
static rb_status send_copy(rb_pipeline *pipeline, rb_contents contents, rb_view from, double fill) {
    rb_device *device = pipeline->setup.device;
    void *memory;
    RB_TRY(rb_ring_claim(&pipeline->tiles, &memory));
    RB_TRY(rb_start_work(pipeline));
    RB_TRY(device->backend->convert(device, rb_contents_view(contents, memory),
                                    from.data ? from : rb_view_dense(NULL, from.type, 0, 0),
                                    (rb_adjustment){.scale = 1, .padding = fill}));
    RB_TRY(rb_finish_work(pipeline));
    rb_ring_publish(&pipeline->tiles, contents);
    return RB_OK;
}

static rb_status divide(rb_pipeline *pipeline, const rb_step *step, rb_view c, rb_view calls) {
    rb_division division = {c, calls, pipeline->setup.plan->job->params.kinship.divisor,
                            pipeline->buffers.invalid, step->tile};
    RB_TRY(rb_start_work(pipeline));
    RB_TRY(pipeline->setup.device->backend->divide(pipeline->setup.device, &division));
    return rb_finish_work(pipeline);
}

rb_status rb_deliver_tile(rb_pipeline *pipeline, const rb_step *step, rb_view c) {
    const rb_job *job = pipeline->setup.plan->job;
    const rb_result *result = pipeline->setup.result;
    rb_view calls = rb_step_calls(pipeline, step);
    RB_TRY(rb_complete_sums(pipeline, step, c));
    if (calls.data) RB_TRY(rb_complete_sums(pipeline, step, calls));
    if (step->writer != pipeline->setup.world->rank) return RB_OK;
    if (rb_job_is_kinship(job)) RB_TRY(divide(pipeline, step, c, calls));

    /* `c` stays as it is until its image is made, since only this thread writes to the ring. */
    bool has_image = (job->symmetric && !step->diagonal) || job->has_image;
    rb_block image = rb_block_transposed(step->tile);
    rb_ring_publish(&pipeline->tiles, (rb_contents){step->tile, &result->datasets[0]});
    if (has_image)
        RB_TRY(send_copy(pipeline, (rb_contents){image, &result->datasets[0]},
                         rb_view_transposed(c), 0));
    if (result->count == 1) return RB_OK;
    RB_TRY(send_copy(pipeline, (rb_contents){step->tile, &result->datasets[1]}, calls,
                     (double)job->k));
    if (!has_image) return RB_OK;
    return send_copy(pipeline, (rb_contents){image, &result->datasets[1]},
                     rb_view_transposed(calls), (double)job->k);
}
