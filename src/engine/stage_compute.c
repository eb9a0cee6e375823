/* From panels on the device to finished tiles on the device. */
#include "engine/compute.h"

#include "base/clock.h"
#include "engine/invalid.h"

rb_status rb_start_work(rb_pipeline *pipeline) {
    rb_device *device = pipeline->setup.device;
    rb_timeline_enter(pipeline->setup.timeline, RB_PHASE_COMPUTE);
    return device->backend->start(device, RB_STREAM_COMPUTE);
}

rb_status rb_finish_work(rb_pipeline *pipeline) {
    rb_device *device = pipeline->setup.device;
    double seconds;
    RB_TRY(device->backend->finish(device, RB_STREAM_COMPUTE, &seconds));
    rb_timeline_leave_after(pipeline->setup.timeline, RB_PHASE_COMPUTE, seconds);
    return RB_OK;
}

static rb_view panel_of(const rb_pipeline *pipeline, const rb_step *step, rb_input input) {
    const rb_span rows[RB_INPUTS] = {step->tile.rows, step->tile.cols, {0, 1}};
    const rb_panel_place *place = &step->places[input];
    return rb_input_view(pipeline, place,
                         (rb_block){rows[input], rb_overlap(step->depth, place->window.cols)});
}

rb_tile rb_step_tile(const rb_pipeline *pipeline, const rb_step *step) {
    const rb_buffers *buffers = &pipeline->buffers;
    const rb_kernel_params *params = &pipeline->setup.plan->job->params;
    rb_tile tile = {
        .a = panel_of(pipeline, step, RB_A),
        .b = panel_of(pipeline, step, RB_B),
        .first_depth = step->depth.first,
        .a_means = buffers->row_means,
        .b_means = buffers->row_means ? buffers->row_means + step->tile.rows.count : NULL,
        .c = rb_view_dense(NULL, params->result_type, step->tile.rows.count, step->tile.cols.count),
        .first = step->first,
        .last = step->last,
        .diagonal = step->diagonal,
        .workspace = {.memory = buffers->workspace},
        .host_workspace = {.memory = buffers->host_workspace},
        .has_last_b = rb_same_span(step->tile.cols, pipeline->last_b.rows) &&
                      rb_same_span(step->depth, pipeline->last_b.cols),
        .slices = pipeline->setup.plan->tile_cost.slices,
        .rates = &pipeline->setup.plan->resources.rates,
    };
    if (params->has_weight_vector) tile.weights = panel_of(pipeline, step, RB_WEIGHTS);
    return tile;
}

rb_view rb_step_calls(const rb_pipeline *pipeline, const rb_step *step) {
    const rb_job *job = pipeline->setup.plan->job;
    if (!rb_job_is_kinship(job)) return (rb_view){0};
    return rb_kinship_calls(&job->params, pipeline->setup.device, rb_step_tile(pipeline, step));
}

double rb_step_entries(const rb_job *job, const rb_step *step) {
    if (rb_job_is_upper(job)) return rb_entries_above(step->tile);
    return (double)rb_cells(step->tile) / (step->diagonal ? 2 : 1);
}

static rb_status survey_tile(rb_pipeline *pipeline, const rb_step *step) {
    const rb_kernel_params *params = &pipeline->setup.plan->job->params;
    if (params->centred) return rb_add_to_means(pipeline, step);
    RB_TRY(rb_start_work(pipeline));
    RB_TRY(params->kernel->find_row_stats(params, pipeline->setup.device,
                                          rb_step_tile(pipeline, step)));
    return rb_finish_work(pipeline);
}

/* A stripe's first tile speaks for its rows of A, and the first stripe for the rows of B. */
static rb_status seek_flaws(rb_pipeline *pipeline, const rb_step *step, rb_input input) {
    const rb_job *job = pipeline->setup.plan->job;
    rb_span rows = input == RB_A ? step->stripe : step->column;
    bool is_due = input == RB_A ? step->in_first_tile : step->stripe.first == job->rows.first;
    if (!is_due || rows.count == 0 || step->is_first_pass || !rb_flaws_are_sought(job, input))
        return RB_OK;
    rb_stats_pass pass = {
        .metric = job->params.metric,
        .panel = rb_input_view(pipeline, &step->places[input], (rb_block){rows, step->depth}),
        .stats = pipeline->buffers.row_stats[input],
        .first_col = step->depth.first,
        .depth = job->k,
        .tally = &pipeline->buffers.invalid[input],
        .first_row = rows.first,
    };
    RB_TRY(rb_start_work(pipeline));
    RB_TRY(pipeline->setup.device->backend->find_row_stats(pipeline->setup.device, &pass));
    return rb_finish_work(pipeline);
}

static rb_status run_kernel(rb_pipeline *pipeline, const rb_step *step, rb_view c) {
    const rb_kernel_params *params = &pipeline->setup.plan->job->params;
    if (step->depth.count == 0) {
        if (!step->first) return RB_OK;
        rb_view calls = rb_step_calls(pipeline, step);
        if (calls.data) RB_TRY(rb_fill_zero(pipeline->setup.device, calls));
        return rb_fill_zero(pipeline->setup.device, c);
    }
    rb_tile tile = rb_step_tile(pipeline, step);
    tile.c = c;
    rb_choice choice;
    RB_TRY(params->kernel->run(params, pipeline->setup.device, tile, &choice));
    pipeline->last_b = (rb_block){step->tile.cols, step->depth};
    pipeline->tally.methods |= 1U << choice.method;
    pipeline->tally.products = (int)rb_max(pipeline->tally.products, choice.products);
    return RB_OK;
}

static rb_status add_to_tile(rb_pipeline *pipeline, const rb_step *step, rb_view *c) {
    void *memory;
    RB_TRY(rb_ring_claim(&pipeline->tiles, &memory));
    *c = rb_contents_view((rb_contents){step->tile, pipeline->setup.result->datasets}, memory);
    RB_TRY(rb_start_work(pipeline));
    RB_TRY(run_kernel(pipeline, step, *c));
    RB_TRY(rb_finish_work(pipeline));
    double entries = rb_step_entries(pipeline->setup.plan->job, step);
    pipeline->terms_done = pipeline->terms_done + entries * (double)step->depth.count;
    return RB_OK;
}

static rb_view flaws_view(rb_invalid_tally *tallies) {
    return rb_view_dense(tallies, RB_U8, 1, 2 * sizeof *tallies);
}

static rb_status make_cut(rb_pipeline *pipeline, rb_searcher *searcher, const rb_step *step) {
    rb_cut *cut = &pipeline->checkpoints.cut;
    if (rb_keep_searches(pipeline->setup.plan->job->params.selection))
        RB_TRY(rb_searcher_make_cut(searcher, step, cut));
    if (cut->position.panel > 0 && rb_cells(step->tile) > 0) RB_TRY(rb_save_sums(pipeline, step));
    RB_TRY(rb_device_copy(pipeline->setup.device, RB_STREAM_COMPUTE, flaws_view(cut->invalid),
                          flaws_view(pipeline->buffers.invalid)));
    return rb_cut_pass(pipeline);
}

static rb_status take_step(rb_pipeline *pipeline, rb_searcher *searcher, const rb_step *step) {
    rb_view c = {0};
    while (rb_cut_comes_before(&pipeline->checkpoints, step->index))
        RB_TRY(make_cut(pipeline, searcher, step));
    if (step->opens && !step->first && rb_cells(step->tile) > 0)
        RB_TRY(rb_restore_sums(pipeline, step));
    RB_TRY(rb_counter_wait(&pipeline->steps_loaded, step->index + 1));
    RB_TRY(seek_flaws(pipeline, step, RB_A));
    RB_TRY(seek_flaws(pipeline, step, RB_B));
    if (rb_keep_searches(pipeline->setup.plan->job->params.selection))
        RB_TRY(rb_searcher_take_step(searcher, step));
    else if (rb_cells(step->tile) > 0)
        RB_TRY(step->is_first_pass ? survey_tile(pipeline, step) : add_to_tile(pipeline, step, &c));
    rb_counter_step(&pipeline->steps_computed);
    return c.data && step->last ? rb_deliver_tile(pipeline, step, c) : RB_OK;
}

rb_status rb_stage_compute(rb_pipeline *pipeline, int number) {
    (void)number;
    const rb_pipeline_setup *setup = &pipeline->setup;
    const rb_kernel_params *params = &setup->plan->job->params;
    rb_view invalid = flaws_view(pipeline->tally.invalid),
            on_device = flaws_view(pipeline->buffers.invalid);
    double started = rb_now();
    RB_TRY(rb_kernel_load(params, setup->device,
                          &setup->plan->tile_cost)); /* the readers are already at work */
    pipeline->tally.load_seconds += rb_now() - started;
    RB_TRY(rb_device_copy(setup->device, RB_STREAM_COMPUTE, on_device, invalid));
    if (setup->timeline->ready == 0) setup->timeline->ready = rb_now();

    rb_searcher searcher = rb_searcher_of(pipeline);
    rb_schedule schedule = rb_schedule_of(setup->plan, setup->world->rank);
    for (rb_step step; rb_schedule_next(&schedule, &step);)
        RB_TRY(take_step(pipeline, &searcher, &step));
    RB_TRY(rb_device_copy(setup->device, RB_STREAM_COMPUTE, invalid, on_device));
    return rb_ring_close(&pipeline->tiles);
}
