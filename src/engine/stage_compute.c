/* The compute stage: the loop that takes panels on the device through the operation to the sink. */
#include "engine/stages.h"

#include "base/clock.h"
#include "engine/checkpoint.h"
#include "engine/grid.h"
#include "engine/saving.h"
#include "engine/services.h"

/* How often to synchronise with the device, to update the progress and notice a failure. */
#define PACE_SECONDS 0.1

static rb_status take(rb_consumer *consumer, const rb_candidates *candidates) {
    rb_pipeline *pipeline = (rb_pipeline *)consumer;
    return pipeline->job->sink->take(pipeline, candidates);
}

static rb_status needs(rb_consumer *consumer, rb_block block, bool *is_needed) {
    rb_pipeline *pipeline = (rb_pipeline *)consumer;
    const rb_sink *sink = pipeline->job->sink;
    *is_needed = true;
    return sink->needs ? sink->needs(pipeline, block, is_needed) : RB_OK;
}

static rb_status pace(rb_consumer *consumer, double pairs, double seconds) {
    rb_pipeline *pipeline = (rb_pipeline *)consumer;
    const rb_plan *plan = pipeline->plan;
    pipeline->unpaced_pairs += pairs;
    if ((pipeline->unpaced_seconds += seconds) < PACE_SECONDS) return RB_OK;
    RB_TRY(rb_finish_work(pipeline));
    double done = fmin(pipeline->unpaced_pairs, pipeline->step_pairs);
    pipeline->terms_done = pipeline->terms_done + done * (double)plan->tile.depth;
    pipeline->step_pairs -= done;
    pipeline->unpaced_pairs = pipeline->unpaced_seconds = 0;
    RB_TRY(rb_check_cancelled(pipeline));
    return rb_start_work(pipeline);
}

static rb_view panel_of(const rb_pipeline *pipeline, const rb_step *step, rb_input input) {
    const rb_span rows[RB_INPUTS] = {step->tile.rows, step->tile.cols, {0, 1}};
    const rb_panel_place *place = &step->places[input];
    if (input != RB_A && pipeline->plan->holds[input] == RB_HOLD_NONE) return (rb_view){0};
    return rb_input_view(pipeline, place,
                         (rb_block){rows[input], rb_overlap(step->depth, place->window.cols)});
}

static rb_status open_tile(rb_pipeline *pipeline, const rb_step *step, rb_tile *tile) {
    const rb_plan *plan = pipeline->plan;
    const rb_kernel_params *params = &pipeline->job->params;
    *tile = (rb_tile){
        .a = panel_of(pipeline, step, RB_A),
        .b = panel_of(pipeline, step, RB_B),
        .weights = panel_of(pipeline, step, RB_WEIGHTS),
        .first_depth = step->depth.first,
        .c = rb_view_dense(NULL, params->result_type, step->tile.rows.count, step->tile.cols.count),
        .place = step->tile,
        .first = step->first,
        .last = step->last,
        .diagonal = step->diagonal,
        .workspace = {.memory = pipeline->buffers.workspace},
        .host_workspace = {.memory = pipeline->buffers.host_workspace},
        .is_first_call = pipeline->last_b.rows.count == 0,
        .has_last_b = rb_same_span(step->tile.cols, pipeline->last_b.rows) &&
                      rb_same_span(step->depth, pipeline->last_b.cols),
        .invalid = pipeline->buffers.invalid,
        .selection = params->selection,
        .consumer = &pipeline->consumer,
        .largest = plan->tile,
        .method = plan->tile_cost.method,
        .slices = plan->tile_cost.slices,
        .rates = &plan->resources.rates,
    };
    rb_slots held = pipeline->buffers.tiles;
    if (held.count == 0) return pipeline->job->sink->open_tile(pipeline, step, tile);
    if (rb_cells(step->tile) > 0)
        tile->c.data = rb_slot(held, pipeline->in_reduction.count % held.count);
    return RB_OK;
}

/* Gives the sink the tile that the layers have been adding up, and lets them start on the next, if
 * there is one. */
static rb_status hand_over_sums(rb_pipeline *pipeline, const rb_step *next, rb_view next_sums) {
    rb_step step = pipeline->in_reduction.step;
    rb_view sums = pipeline->in_reduction.sums;
    pipeline->in_reduction.sums = next_sums;
    if (next_sums.data) {
        pipeline->in_reduction.step = *next;
        pipeline->in_reduction.count++;
        RB_TRY(rb_grid_start_adding(
            pipeline, (rb_layer_sum){RB_ADD_AT_ROOT, next_sums, next->diagonal, next->root}));
    } else if (sums.data) {
        RB_TRY(rb_grid_await_sums(pipeline));
    }
    if (!sums.data) return RB_OK;
    RB_TRY(rb_mirror_diagonal(pipeline, &step, sums));
    return pipeline->job->sink->close_tile(pipeline, &step, (rb_tile_values){sums});
}

static rb_status flush_sums(rb_pipeline *pipeline) {
    return hand_over_sums(pipeline, NULL, (rb_view){0});
}

static rb_status close_tile(rb_pipeline *pipeline, const rb_step *step, rb_tile tile) {
    const rb_job *job = pipeline->job;
    if (rb_plan_overlaps_sums(pipeline->plan)) return hand_over_sums(pipeline, step, tile.c);
    rb_tile_values values = {tile.c};
    if (tile.c.data) RB_TRY(rb_complete_sums(pipeline, step, tile.c));
    if (tile.c.data && job->operation->epilogue)
        RB_TRY(job->operation->epilogue(pipeline, step, tile, &values));
    return job->sink->close_tile(pipeline, step, values);
}

static rb_view bytes_of(rb_invalid_tally *tallies) {
    return rb_view_dense(tallies, RB_U8, 1, 2 * sizeof *tallies);
}

static rb_status save_checkpoint(rb_pipeline *pipeline, const rb_step *step) {
    rb_checkpoint *checkpoint = &pipeline->checkpoints.next;
    const rb_sink *sink = pipeline->job->sink;
    RB_TRY(flush_sums(pipeline));
    checkpoint->total = pipeline->tally.total;
    if (sink->save) RB_TRY(sink->save(pipeline, step, checkpoint));
    checkpoint->states_kept = pipeline->states_kept;
    if (checkpoint->position.panel > 0 && rb_cells(step->tile) > 0) {
        rb_tile tile;
        RB_TRY(open_tile(pipeline, step, &tile));
        RB_TRY(rb_save_sums(pipeline, step, tile));
    }
    RB_TRY(
        rb_copy_now(pipeline, bytes_of(checkpoint->invalid), bytes_of(pipeline->buffers.invalid)));
    return rb_checkpoint_barrier(pipeline);
}

static rb_status take_step(rb_pipeline *pipeline, const rb_step *step) {
    const rb_operation *operation = pipeline->job->operation;
    while (rb_checkpoint_is_due(&pipeline->checkpoints, step->index))
        RB_TRY(save_checkpoint(pipeline, step));
    rb_tile tile;
    RB_TRY(open_tile(pipeline, step, &tile));
    bool is_empty = rb_cells(step->tile) == 0;
    if (step->opens && !step->first && !is_empty) RB_TRY(rb_restore_sums(pipeline, step, tile));
    RB_TRY(rb_counter_wait(&pipeline->steps_loaded,
                           rb_plan_loads(pipeline->plan) ? step->index + 1 : 0));

    pipeline->step_pairs = step->is_first_pass ? 0 : rb_step_entries(pipeline->job, step);
    pipeline->unpaced_pairs = pipeline->unpaced_seconds = 0;
    double terms = pipeline->terms_done + pipeline->step_pairs * (double)step->depth.count;
    RB_TRY(operation->step ? operation->step(pipeline, step, tile) : rb_run_kernel(pipeline, tile));
    pipeline->terms_done = terms;
    if (!is_empty) pipeline->last_b = (rb_block){step->tile.cols, step->depth};
    rb_counter_step(&pipeline->steps_computed);
    return step->last && !step->is_first_pass ? close_tile(pipeline, step, tile) : RB_OK;
}

/* Runs while the readers are already reading. */
static rb_status load_kernel(rb_pipeline *pipeline) {
    rb_device *device = pipeline->device;
    double started = rb_now();
    RB_TRY(pipeline->job->operation->kernel->load(&pipeline->job->params, device));
    if (pipeline->plan->tile_cost.slices > 0) RB_TRY(device->backend->load_gemm(device, RB_I8));
    pipeline->tally.load_seconds += rb_now() - started;
    return RB_OK;
}

rb_status rb_stage_compute(rb_pipeline *pipeline, int number) {
    (void)number;
    rb_view on_host = bytes_of(pipeline->tally.invalid),
            on_device = bytes_of(pipeline->buffers.invalid);
    pipeline->consumer = (rb_consumer){take, needs, pace};
    RB_TRY(load_kernel(pipeline));
    RB_TRY(rb_copy_now(pipeline, on_device, on_host));
    if (pipeline->timeline->ready == 0)
        pipeline->timeline->ready = rb_now() - pipeline->ctx->started;

    rb_schedule schedule = rb_schedule_of(pipeline->plan, pipeline->world->rank);
    for (rb_step step; rb_schedule_next(&schedule, &step);) RB_TRY(take_step(pipeline, &step));
    RB_TRY(flush_sums(pipeline));
    rb_counter_cancel(&pipeline->transfers.reduction.begun); /* which ends the sum stage */
    RB_TRY(rb_copy_now(pipeline, on_host, on_device));
    return rb_ring_close(&pipeline->outgoing);
}
