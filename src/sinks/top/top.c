/* Keeps each row's nearest neighbours. A stripe's lists stay on the device until its last tile. */
#include "sinks/top/merge.h"

#include "engine/saving.h"
#include "engine/services.h"
#include "verify/lists.h"

/* A row's list changes often until it has met about this many columns. */
enum { WARM_UP_COLS = 65536 };

static rb_status parse(rb_job *job, const char *text, rb_text *spelling) {
    const char *rest = text;
    if (!rb_scan_whole(&rest, 1, INT64_MAX, &job->params.selection.places) || *rest)
        return rb_fail_usage(
            job->ctx, "--top takes a whole number of neighbours, at least 1, not '%s'", text);
    *spelling = rb_text_of("%" PRId64, job->params.selection.places);
    return RB_OK;
}

static rb_result datasets(const rb_job *job, int64_t records) {
    (void)records;
    rb_shape lists = {job->rows.count, job->params.selection.places};
    return (rb_result){{{"/index", lists, RB_I64}, {"/distance", lists, job->params.result_type}},
                       2};
}

static rb_sink_cost cost(const rb_job *job) {
    const rb_selection *selection = &job->params.selection;
    int64_t row_bytes = selection->places * (8 + rb_type_size(job->params.result_type));
    return (rb_sink_cost){.bytes = job->rows.count * row_bytes,
                          .row_bytes = row_bytes,
                          .state_row_bytes = selection->top * 16,
                          .warm_up_cols = WARM_UP_COLS,
                          .spills_parts_of_rows = true};
}

static void shrink(rb_job *corner) {
    rb_selection *selection = &corner->params.selection;
    selection->top = selection->places = rb_min(selection->top, corner->n);
}

static int64_t places_at_once(const rb_selection *selection) {
    return rb_min(selection->places, rb_max(selection->top, 256));
}

static void *lay_out(const rb_plan *plan, rb_arenas *from, rb_slots *outgoing) {
    int64_t rows = plan->tile.rows;
    rb_top top = {plan->job->params.selection, .capacity = plan->job->params.selection.top};
    /* A GPU lets a list grow well past its size, and then cuts it down. */
    if (!plan->resources.backend->is_host) top.capacity += rb_max(top.capacity, 64) + 32;
    RB_TAKE(&from->device, top.lists, rows * top.capacity);
    RB_TAKE(&from->device, top.counts, rows);
    RB_TAKE(&from->device, top.bounds, rows);
    *outgoing = rb_arena_slots(&from->device, 2, rows * places_at_once(&top.selection) * 8);
    return rb_arena_copy(&from->host, &top, sizeof top);
}

static rb_status open_tile(rb_pipeline *pipeline, const rb_step *step, rb_tile *tile) {
    rb_top *top = pipeline->sink_state;
    top->rows = step->stripe;
    tile->bounds = top->bounds;
    if (!rb_step_opens_stripe(step) || step->stripe.count == 0) return RB_OK;
    RB_TRY(rb_start_work(pipeline));
    RB_TRY(pipeline->device->backend->search->clear_top(pipeline->device, top));
    return rb_finish_work(pipeline);
}

static rb_status take(rb_pipeline *pipeline, const rb_candidates *candidates) {
    return pipeline->device->backend->search->add_to_top(pipeline->device, pipeline->sink_state,
                                                         candidates);
}

static rb_status sort_lists(rb_pipeline *pipeline) {
    RB_TRY(rb_start_work(pipeline));
    RB_TRY(pipeline->device->backend->search->sort_top(pipeline->device, pipeline->sink_state));
    return rb_finish_work(pipeline);
}

static rb_status send_lists(rb_pipeline *pipeline) {
    const rb_top *top = pipeline->sink_state;
    rb_device *device = pipeline->device;
    rb_span all = {0, top->selection.places};
    int64_t width = places_at_once(&top->selection);
    RB_TRY(sort_lists(pipeline));
    for (int64_t first = 0; first < all.count; first += width)
        for (int dataset = RB_INDICES; dataset <= RB_DISTANCES; dataset++) {
            rb_contents contents = {{top->rows, rb_overlap((rb_span){first, width}, all)},
                                    &pipeline->result->datasets[dataset]};
            void *memory;
            RB_TRY(rb_start_block(pipeline, &memory));
            RB_TRY(device->backend->search->list_top(device, top,
                                                     rb_contents_view(contents, memory), first));
            RB_TRY(rb_send_block(pipeline, contents));
        }
    return RB_OK;
}

/* The lists hold the nearest among the job's columns before `end`. They pass through both outgoing
 * buffers, once those are free. */
static rb_status save_lists(rb_pipeline *pipeline, rb_checkpoint *checkpoint, int64_t end) {
    const rb_top *top = pipeline->sink_state;
    rb_device *device = pipeline->device;
    rb_ring *outgoing = &pipeline->outgoing;
    rb_view lists[2];
    RB_TRY(sort_lists(pipeline));
    RB_TRY(rb_counter_wait(&outgoing->emptied, outgoing->next_to_fill));
    RB_TRY(rb_start_work(pipeline));
    for (int at = RB_INDICES; at <= RB_DISTANCES; at++) {
        lists[at] = rb_view_dense(rb_slot(outgoing->slots, at), pipeline->result->datasets[at].type,
                                  top->rows.count, top->selection.top);
        RB_TRY(device->backend->search->list_top(device, top, lists[at], 0));
    }
    RB_TRY(rb_finish_work(pipeline));
    rb_span cols = {pipeline->job->cols.first, end - pipeline->job->cols.first};
    return rb_save_state(pipeline, checkpoint, RB_SAVED_NEIGHBOURS, (rb_block){top->rows, cols},
                         lists, 2);
}

static rb_status close_tile(rb_pipeline *pipeline, const rb_step *step, rb_tile_values tile) {
    (void)tile;
    if (!step->in_last_tile || step->stripe.count == 0) return RB_OK;
    if (rb_plan_has_whole_rows(pipeline->plan)) return send_lists(pipeline);
    return save_lists(pipeline, NULL, rb_end(pipeline->job->cols));
}

static rb_status save(rb_pipeline *pipeline, const rb_step *step, rb_checkpoint *checkpoint) {
    return rb_stripe_is_open(step, checkpoint)
               ? save_lists(pipeline, checkpoint, step->column.first)
               : RB_OK;
}

const rb_sink rb_sink_top = {
    .traits = RB_TAKES_RADIUS,
    .parse = parse,
    .datasets = datasets,
    .cost = cost,
    .shrink = shrink,
    .lay_out = lay_out,
    .open_tile = open_tile,
    .take = take,
    .close_tile = close_tile,
    .save = save,
    .finish = rb_merge_top,
    .verify = rb_check_lists,
};
