/* The compute stage at a cut, and after one: unfinished work, between the device and a spill file.
 */
#include "engine/compute.h"

typedef struct {
    rb_view view;
    enum { OF_PAIRS, OF_ROWS, OF_COLS } kind;
} slice;

/* In the order in which they are saved. */
typedef struct {
    slice items[RB_PAIR_ACCUMULATORS + 2];
    int count;
} slices;

static rb_status find_planes(rb_pipeline *pipeline, const rb_step *step, slices *found) {
    const rb_plan *plan = pipeline->setup.plan;
    const rb_kernel_params *params = &plan->job->params;
    rb_tile tile = rb_step_tile(pipeline, step);
    if (!rb_keep_searches(params->selection)) RB_TRY(rb_ring_claim(&pipeline->tiles, &tile.c.data));
    rb_accumulators carry = {{tile.c}};
    if (params->kernel->carry)
        carry = params->kernel->carry(params, pipeline->setup.device, tile, plan->tile);
    if (params->centred) {
        carry.of_rows = rb_view_dense((void *)tile.a_means, RB_F64, tile.c.rows, 2);
        carry.of_cols = rb_view_dense((void *)tile.b_means, RB_F64, tile.c.cols, 2);
    }
    found->count = 0;
    for (int at = 0; at < RB_PAIR_ACCUMULATORS; at++)
        if (carry.of_pairs[at].data)
            found->items[found->count++] = (slice){carry.of_pairs[at], OF_PAIRS};
    if (!carry.of_rows.data) return RB_OK;
    found->items[found->count++] = (slice){carry.of_rows, OF_ROWS};
    found->items[found->count++] = (slice){carry.of_cols, OF_COLS};
    return RB_OK;
}

/* The part of a slice that belongs to a block of the result. */
static rb_block part_of(slice of, rb_block block) {
    if (of.kind == OF_PAIRS) return block;
    return (rb_block){of.kind == OF_ROWS ? block.rows : block.cols, {0, of.view.cols}};
}

static rb_pieces pieces_for(const rb_pipeline *pipeline, rb_view view) {
    return rb_pieces_of(rb_block_of((rb_shape){view.rows, view.cols}), (rb_shape){1, 1},
                        pipeline->setup.plan->write_piece_bytes / rb_type_size(view.type));
}

static rb_view in_transit(const rb_pipeline *pipeline, rb_type type, rb_block piece) {
    return rb_view_dense(pipeline->buffers.transit, type, piece.rows.count, piece.cols.count);
}

rb_status rb_shelve(rb_pipeline *pipeline, const rb_spill *spill, rb_view view, rb_span *bytes) {
    rb_file_matrix file =
        rb_spill_matrix(spill, rb_end(*bytes), view.cols, rb_type_size(view.type));
    rb_pieces pieces = pieces_for(pipeline, view);
    for (int64_t index = 0; index < pieces.count; index++) {
        rb_block piece = rb_piece(&pieces, index);
        rb_view host = in_transit(pipeline, view.type, piece);
        RB_TRY(rb_device_copy(pipeline->setup.device, RB_STREAM_COMPUTE, host,
                              rb_view_block(view, piece)));
        RB_TRY(rb_file_write(&file, piece, host.data));
        RB_TRY(rb_notice_cancelling(pipeline));
    }
    bytes->count += rb_view_bytes(view);
    return RB_OK;
}

static rb_status unshelve(rb_pipeline *pipeline, const rb_file_matrix *file, rb_block from,
                          rb_view to) {
    rb_pieces pieces = pieces_for(pipeline, to);
    for (int64_t index = 0; index < pieces.count; index++) {
        rb_block piece = rb_piece(&pieces, index), stored = piece;
        rb_view host = in_transit(pipeline, to.type, piece);
        stored.rows.first += from.rows.first;
        stored.cols.first += from.cols.first;
        RB_TRY(rb_file_read(file, stored, host.data));
        RB_TRY(rb_device_copy(pipeline->setup.device, RB_STREAM_COMPUTE, rb_view_block(to, piece),
                              host));
        RB_TRY(rb_notice_cancelling(pipeline));
    }
    return RB_OK;
}

static rb_status clear(rb_pipeline *pipeline, rb_view view) {
    RB_TRY(rb_start_work(pipeline));
    RB_TRY(rb_fill_zero(pipeline->setup.device, view));
    return rb_finish_work(pipeline);
}

rb_status rb_open_drafts(rb_pipeline *pipeline) {
    rb_cut *cut = &pipeline->checkpoints.cut;
    if (cut->provisional.is_open) return RB_OK;
    return rb_spill_create(&cut->provisional, pipeline->setup.work->output->partial_path,
                           cut->file);
}

/* Under the inner split the tile's writer takes over what the others have summed. */
rb_status rb_save_sums(rb_pipeline *pipeline, const rb_step *step) {
    const rb_plan *plan = pipeline->setup.plan;
    bool is_writer = step->writer == pipeline->setup.world->rank;
    slices all;
    RB_TRY(find_planes(pipeline, step, &all));
    for (const slice *each = all.items; each < all.items + all.count && each->kind == OF_PAIRS;
         each++) {
        RB_TRY(rb_complete_sums(pipeline, step, each->view));
        if (!is_writer) RB_TRY(clear(pipeline, each->view));
    }
    if (!is_writer) return RB_OK;
    RB_TRY(rb_open_drafts(pipeline));
    rb_spill *spill = &pipeline->checkpoints.cut.provisional;
    rb_span bytes = {spill->end, 0};
    for (int at = 0; at < all.count; at++)
        RB_TRY(rb_shelve(pipeline, spill, all.items[at].view, &bytes));
    rb_task of = {step->tile,
                  rb_plan_panel(plan, 0, pipeline->checkpoints.cut.position.panel).first};
    return rb_spill_note(spill, RB_SAVED_SUMS, of, bytes);
}

static rb_status restore_from(rb_pipeline *pipeline, const rb_step *step, const slices *all,
                              const rb_spill *spill, const rb_saved *saved) {
    rb_block common = rb_block_overlap(step->tile, saved->of.block);
    int64_t offset = saved->bytes.first;
    for (const slice *each = all->items; each < all->items + all->count; each++) {
        rb_block stored = part_of(*each, saved->of.block), wanted = part_of(*each, common);
        rb_file_matrix file =
            rb_spill_matrix(spill, offset, stored.cols.count, rb_type_size(each->view.type));
        offset += rb_cells(stored) * file.item_bytes;
        if (each->kind == OF_PAIRS && step->writer != pipeline->setup.world->rank) continue;
        rb_block place = rb_block_within(wanted, part_of(*each, step->tile));
        RB_TRY(unshelve(pipeline, &file, rb_block_within(wanted, stored),
                        rb_view_block(each->view, place)));
    }
    return RB_OK;
}

rb_status rb_restore_sums(rb_pipeline *pipeline, const rb_step *step) {
    const rb_pipeline_setup *setup = &pipeline->setup;
    slices all;
    RB_TRY(find_planes(pipeline, step, &all));
    for (int at = 0; at < all.count; at++) RB_TRY(clear(pipeline, all.items[at].view));
    for (int64_t at = 0; at < setup->sums.count; at++) {
        const rb_saved *saved = &setup->sums.items[at];
        if (!rb_task_goes_on_from((rb_task){step->tile, setup->plan->job->depth.first}, saved->of))
            continue;
        rb_spill spill;
        rb_status status = rb_spill_reopen(&spill, setup->work->output->partial_path, saved->file);
        if (status == RB_OK) status = restore_from(pipeline, step, &all, &spill, saved);
        rb_spill_drop(&spill);
        RB_TRY(status);
    }
    return RB_OK;
}
