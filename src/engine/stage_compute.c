/* From panels on the device to finished tiles on the device. */
#include "engine/stages.h"

#include "base/clock.h"

static rb_status start_work(rb_pipeline *pipeline) {
    rb_device *device = pipeline->setup.device;
    rb_timeline_enter(pipeline->setup.timeline, RB_PHASE_COMPUTE);
    return device->backend->start(device, RB_LANE_COMPUTE);
}

static rb_status finish_work(rb_pipeline *pipeline) {
    rb_device *device = pipeline->setup.device;
    double seconds;
    RB_TRY(device->backend->finish(device, RB_LANE_COMPUTE, &seconds));
    rb_timeline_leave_after(pipeline->setup.timeline, RB_PHASE_COMPUTE, seconds);
    return RB_OK;
}

static bool sums_across_ranks(const rb_plan *plan) {
    return plan->split == RB_SPLIT_INNER && plan->ranks > 1;
}

static rb_view panel_of(const rb_pipeline *pipeline, const rb_step *step, rb_input input) {
    const rb_span rows[RB_INPUTS] = {step->tile.rows, step->tile.cols, {0, 1}};
    return rb_supply_view(pipeline, &step->supplies[input], (rb_block){rows[input], step->depth});
}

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
    RB_TRY(rb_device_copy(device, RB_LANE_COMPUTE, on_host, on_device));
    if (sums_across_ranks(pipeline->setup.plan))
        RB_TRY(rb_pipeline_together(pipeline, merge_row_sums, &on_host));
    RB_TRY(start_work(pipeline));
    for (int64_t row = 0; row < rows; row++)
        means[row] = rb_sum_mean(means[row], (double)pipeline->setup.plan->job->k);
    RB_TRY(device->backend->copy(device, RB_LANE_COMPUTE, on_device, on_host));
    return finish_work(pipeline);
}

static rb_status add_to_means(rb_pipeline *pipeline, const rb_step *step) {
    rb_device *device = pipeline->setup.device;
    rb_sum *sums = pipeline->buffers.row_means;
    rb_view a = panel_of(pipeline, step, RB_A), b = panel_of(pipeline, step, RB_B);
    RB_TRY(start_work(pipeline));
    RB_TRY(device->backend->add_row_sums(device, a, sums, step->first));
    RB_TRY(device->backend->add_row_sums(device, b, sums + a.rows, step->first));
    RB_TRY(finish_work(pipeline));
    return step->last ? turn_sums_into_means(pipeline, a.rows + b.rows) : RB_OK;
}

static rb_status run_kernel(rb_pipeline *pipeline, const rb_step *step, rb_view c) {
    const rb_buffers *buffers = &pipeline->buffers;
    const rb_recipe *recipe = &pipeline->setup.plan->job->recipe;
    if (step->depth.count == 0)
        return step->first ? rb_fill_zero(pipeline->setup.device, c) : RB_OK;
    rb_tile tile = {
        .a = panel_of(pipeline, step, RB_A),
        .b = panel_of(pipeline, step, RB_B),
        .a_means = buffers->row_means,
        .b_means = buffers->row_means ? buffers->row_means + c.rows : NULL,
        .c = c,
        .first = step->first,
        .last = step->last,
        .diagonal = step->diagonal,
        .workspace = {.memory = buffers->workspace},
        .host_workspace = {.memory = buffers->host_workspace},
    };
    if (recipe->has_weight_vector) tile.weights = panel_of(pipeline, step, RB_WEIGHTS);
    rb_method method;
    RB_TRY(recipe->kernel->run(recipe, pipeline->setup.device, tile, &method));
    pipeline->panels_by_method[method]++;
    return RB_OK;
}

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
static rb_status deliver(rb_pipeline *pipeline, const rb_step *step, rb_view c) {
    rb_device *device = pipeline->setup.device;
    if (sums_across_ranks(pipeline->setup.plan))
        RB_TRY(rb_pipeline_together(pipeline, reduce, &(reduction){c, step->writer}));
    if (step->writer != pipeline->setup.world->rank) return RB_OK;
    if (step->diagonal) {
        RB_TRY(start_work(pipeline));
        RB_TRY(device->backend->mirror(device, c));
        RB_TRY(finish_work(pipeline));
    }
    rb_ring_publish(&pipeline->tiles, step->tile);
    if (step->diagonal || !pipeline->setup.plan->job->symmetric) return RB_OK;

    /* `c` stays as it is meanwhile, since only this thread writes to the ring's buffers. */
    rb_block image = rb_block_turned(step->tile);
    void *memory;
    RB_TRY(rb_ring_claim(&pipeline->tiles, &memory));
    RB_TRY(start_work(pipeline));
    RB_TRY(device->backend->convert(device, rb_result_view(pipeline, memory, image),
                                    rb_view_turned(c), RB_AS_IS));
    RB_TRY(finish_work(pipeline));
    rb_ring_publish(&pipeline->tiles, image);
    return RB_OK;
}

static rb_status add_to_tile(rb_pipeline *pipeline, const rb_step *step, rb_view *c) {
    void *memory;
    RB_TRY(rb_ring_claim(&pipeline->tiles, &memory));
    *c = rb_result_view(pipeline, memory, step->tile);
    RB_TRY(start_work(pipeline));
    RB_TRY(run_kernel(pipeline, step, *c));
    RB_TRY(finish_work(pipeline));
    double entries = (double)rb_cells(step->tile) / (step->diagonal ? 2 : 1);
    pipeline->terms_done = pipeline->terms_done + entries * (double)step->depth.count;
    return RB_OK;
}

static rb_status take_step(rb_pipeline *pipeline, const rb_step *step) {
    rb_view c = {0};
    bool has_tile = rb_cells(step->tile) > 0;
    RB_TRY(rb_counter_wait(&pipeline->steps_loaded, step->index + 1));
    if (has_tile)
        RB_TRY(step->for_means ? add_to_means(pipeline, step) : add_to_tile(pipeline, step, &c));
    rb_counter_step(&pipeline->steps_computed);
    return has_tile && step->last && !step->for_means ? deliver(pipeline, step, c) : RB_OK;
}

rb_status rb_stage_compute(rb_pipeline *pipeline, int number) {
    (void)number;
    const rb_pipeline_setup *setup = &pipeline->setup;
    const rb_recipe *recipe = &setup->plan->job->recipe;
    RB_TRY(recipe->kernel->load(recipe, setup->device)); /* the readers are already at work */
    setup->timeline->ready = rb_now();
    rb_schedule schedule = rb_schedule_of(setup->plan, setup->world->rank);
    for (rb_step step; rb_schedule_next(&schedule, &step);) RB_TRY(take_step(pipeline, &step));
    return rb_ring_close(&pipeline->tiles);
}
