#include "plan/buffers.h"

#include "base/memory.h"
#include "engine/invalid.h"

#include <stdlib.h>

typedef struct {
    rb_arena device, pinned, host;
} arenas;

static rb_slots take_slots(rb_arena *arena, int count, int64_t bytes) {
    int64_t stride = rb_round_up(bytes, RB_ARENA_ALIGNMENT);
    return (rb_slots){rb_arena_take(arena, count * stride), stride, count};
}

/* One tile is written while the next is computed, and a mirror image needs a third. */
static int tile_slots(const rb_plan *plan) {
    if (plan->job->symmetric) return plan->stripes.parts > 1 ? 3 : 1;
    if (plan->job->has_image) return 3;
    return plan->rounds * plan->columns.parts > 1 ? 2 : 1;
}

static void lay_out_top(const rb_plan *plan, rb_arena *device, rb_buffers *buffers) {
    int64_t rows = plan->tile.rows;
    rb_top *top = &buffers->top;
    top->selection = plan->job->params.selection;
    top->capacity = top->selection.top;
    /* A GPU lets a list grow well past its size, and then cuts it down. */
    if (!plan->resources.backend->is_host) top->capacity += rb_max(top->selection.top, 64) + 32;
    top->lists = rb_arena_take(device, rows * top->capacity * (int64_t)sizeof *top->lists);
    top->counts = rb_arena_take(device, rows * (int64_t)sizeof *top->counts);
    top->bounds = rb_arena_take(device, rows * (int64_t)sizeof *top->bounds);
    buffers->tiles = take_slots(device, 2, rows * rb_plan_places_at_once(plan) * 8);
}

static void lay_out_sink(const rb_plan *plan, arenas *from, rb_buffers *buffers) {
    const rb_job *job = plan->job;
    if (job->params.selection.mode == RB_KEEP_TOP) {
        lay_out_top(plan, &from->device, buffers);
    } else if (rb_keep_finds_pairs(job->params.selection)) {
        int64_t pairs = job->counts_only ? 0 : rb_plan_pairs_at_once(plan);
        buffers->tiles = take_slots(&from->device, 2, pairs * rb_wide_record_bytes(job));
        buffers->counts = rb_arena_take(&from->device, (plan->tile.rows + 1) * 8);
        buffers->host_counts = rb_arena_take(&from->pinned, (plan->tile.rows + 1) * 8);
    } else {
        int64_t bytes = plan->tile.rows * plan->tile.cols * rb_type_size(job->params.result_type);
        buffers->tiles = take_slots(&from->device, tile_slots(plan), bytes);
    }
    for (rb_input input = RB_A; input <= RB_B; input++)
        if (rb_flaws_are_sought(job, input))
            buffers->row_stats[input] = rb_arena_take(
                &from->device, rb_plan_tile_rows(plan, input) * (int64_t)sizeof(rb_row_stats));
    buffers->invalid = rb_arena_take(&from->device, 2 * sizeof *buffers->invalid);
}

static void lay_out(const rb_plan *plan, arenas *from, rb_buffers *buffers) {
    const rb_job *job = plan->job;
    int64_t scratch_bytes = 0, item_bytes = rb_type_size(job->params.result_type);
    for (rb_input input = 0; input < RB_INPUTS; input++) {
        if (plan->holds[input] == RB_HOLD_NONE) continue;
        rb_shape window = rb_plan_window(plan, input);
        buffers->windows[input] =
            take_slots(&from->device, rb_plan_window_slots(plan, input),
                       window.rows * rb_job_window_stride(job, input, window.cols) *
                           rb_job_item_bytes(job, input));
        scratch_bytes = rb_max(scratch_bytes, job->inputs[input].source->scratch_bytes);
    }
    if (rb_job_is_packed(job, RB_A) || rb_job_is_packed(job, RB_B) ||
        rb_job_is_packed(job, RB_WEIGHTS))
        buffers->packed_piece = rb_arena_take(&from->device, plan->read_piece_bytes);
    lay_out_sink(plan, from, buffers);
    buffers->workspace = rb_arena_take(&from->device, plan->tile_cost.workspace_bytes);
    buffers->host_workspace = rb_arena_take(&from->pinned, plan->tile_cost.host_workspace_bytes);

    buffers->read_pieces =
        take_slots(&from->pinned, plan->readers * RB_READ_SLOTS, plan->read_piece_bytes);
    buffers->read_scratch = take_slots(&from->host, plan->readers, scratch_bytes);
    buffers->write_pieces = take_slots(&from->pinned, RB_WRITE_SLOTS, plan->write_piece_bytes);

    if (plan->ranks > 1)
        buffers->exchange_host = rb_arena_take(&from->pinned, plan->read_piece_bytes);
    if (plan->ranks > 1 && !plan->resources.backend->is_host)
        buffers->exchange_device = rb_arena_take(&from->device, plan->read_piece_bytes);
    if (job->params.centred) {
        int64_t bytes = (plan->tile.rows + plan->tile.cols) * (int64_t)sizeof(rb_sum);
        buffers->row_means = rb_arena_take(&from->device, bytes);
        buffers->host_row_means = rb_arena_take(&from->pinned, bytes);
    }
    buffers->transit = rb_arena_take(&from->host, plan->write_piece_bytes);
    if (rb_job_lists_pairs(job))
        buffers->sorting = rb_arena_take(&from->host, rb_plan_sorting_bytes(plan));
    if (job->init.source)
        buffers->init_piece = rb_arena_take(&from->host, plan->write_piece_bytes / item_bytes * 8);
}

static arenas measure(const rb_plan *plan) {
    arenas sizes = {0};
    rb_buffers unused;
    lay_out(plan, &sizes, &unused);
    return sizes;
}

void rb_buffers_measure(const rb_plan *plan, int64_t *host_bytes, int64_t *device_bytes) {
    const rb_job *job = plan->job;
    arenas sizes = measure(plan);
    *device_bytes = sizes.device.used;
    *host_bytes =
        sizes.pinned.used + sizes.host.used + job->host_bytes + plan->tile_cost.library_bytes;
    if (job->init.source) /* its readers allocate for themselves */
        *host_bytes +=
            plan->readers * rb_operand_reader_bytes(job->init, plan->write_piece_bytes / 4);
    if (plan->resources.backend->is_host) *host_bytes += *device_bytes;
}

rb_status rb_buffers_allocate(const rb_plan *plan, rb_device *device, rb_buffers *buffers) {
    arenas sizes = measure(plan);
    *buffers = (rb_buffers){.pinned_bytes = sizes.pinned.used};
    RB_TRY(device->backend->allocate(device, sizes.device.used, &buffers->device_memory));
    RB_TRY(rb_host_allocate(sizes.pinned.used, &buffers->pinned_memory));
    RB_TRY(rb_host_allocate(sizes.host.used, &buffers->host_memory));
    arenas memory = {
        {buffers->device_memory, 0}, {buffers->pinned_memory, 0}, {buffers->host_memory, 0}};
    lay_out(plan, &memory, buffers);
    return RB_OK;
}

void rb_buffers_touch(const rb_plan *plan, const rb_buffers *buffers) {
    memset(buffers->pinned_memory, 0, buffers->pinned_bytes);
    if (plan->resources.backend->is_host)
        memset(buffers->device_memory, 0, measure(plan).device.used);
}

rb_status rb_buffers_pin(rb_device *device, rb_buffers *buffers) {
    RB_TRY(device->backend->pin(device, buffers->pinned_memory, buffers->pinned_bytes));
    buffers->is_pinned = true;
    return RB_OK;
}

rb_status rb_buffers_release(rb_device *device, rb_buffers *buffers) {
    rb_status status = RB_OK;
    if (buffers->is_pinned) status = device->backend->unpin(device, buffers->pinned_memory);
    if (buffers->device_memory && status == RB_OK)
        status = device->backend->release(device, buffers->device_memory);
    free(buffers->pinned_memory);
    free(buffers->host_memory);
    *buffers = (rb_buffers){0};
    return status;
}
