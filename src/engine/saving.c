#include "engine/saving.h"

#include "engine/grid.h"
#include "engine/services.h"

static rb_pieces pieces_for(const rb_pipeline *pipeline, rb_view view) {
    return rb_pieces_of(rb_block_of((rb_shape){view.rows, view.cols}), (rb_shape){1, 1},
                        pipeline->plan->write_piece_bytes / rb_type_size(view.type));
}

static rb_view in_transit(const rb_pipeline *pipeline, rb_type type, rb_block piece) {
    return rb_view_dense(pipeline->buffers.transit, type, piece.rows.count, piece.cols.count);
}

static rb_status write_view(rb_pipeline *pipeline, const rb_file_matrix *file, rb_view view) {
    rb_pieces pieces = pieces_for(pipeline, view);
    for (int64_t index = 0; index < pieces.count; index++) {
        rb_block piece = rb_piece(&pieces, index);
        rb_view host = in_transit(pipeline, view.type, piece);
        RB_TRY(rb_copy_now(pipeline, host, rb_view_block(view, piece)));
        RB_TRY(rb_file_write(pipeline->ctx, file, piece, host.data));
        RB_TRY(rb_check_cancelled(pipeline));
    }
    return RB_OK;
}

static rb_status read_view(rb_pipeline *pipeline, const rb_file_matrix *file, rb_block from,
                           rb_view to) {
    rb_pieces pieces = pieces_for(pipeline, to);
    for (int64_t index = 0; index < pieces.count; index++) {
        rb_block piece = rb_piece(&pieces, index), stored = piece;
        rb_view host = in_transit(pipeline, to.type, piece);
        stored.rows.first += from.rows.first;
        stored.cols.first += from.cols.first;
        RB_TRY(rb_file_read(pipeline->ctx, file, stored, host.data));
        RB_TRY(rb_copy_now(pipeline, rb_view_block(to, piece), host));
        RB_TRY(rb_check_cancelled(pipeline));
    }
    return RB_OK;
}

static rb_status save(rb_pipeline *pipeline, rb_checkpoint *checkpoint, rb_saved_kind kind,
                      rb_task of, const rb_view *views, int count) {
    rb_spill *spill = checkpoint ? &checkpoint->provisional : pipeline->spill;
    if (checkpoint && !spill->is_open)
        RB_TRY(rb_spill_create(pipeline->ctx, spill, pipeline->work->spill_base, checkpoint->file));
    rb_span bytes = {spill->end, 0};
    for (const rb_view *view = views; view < views + count; view++) {
        rb_file_matrix file =
            rb_spill_matrix(spill, rb_end(bytes), view->cols, rb_type_size(view->type));
        RB_TRY(write_view(pipeline, &file, *view));
        bytes.count += rb_view_bytes(*view);
    }
    pipeline->states_kept += !checkpoint;
    return rb_spill_note(pipeline->ctx, spill, kind, of, bytes);
}

rb_status rb_save_state(rb_pipeline *pipeline, rb_checkpoint *checkpoint, rb_saved_kind kind,
                        rb_block of, const rb_view *views, int count) {
    if (!pipeline->work->spill_base) return RB_OK; /* the run is only timed */
    return save(pipeline, checkpoint, kind, (rb_task){of}, views, count);
}

/* In the order in which they are saved: those of pairs, and then any of rows and of columns. */
typedef struct {
    rb_view views[RB_PAIR_ACCUMULATORS + 2];
    int of_pairs, count;
} accumulator_list;

static accumulator_list accumulators_of(const rb_pipeline *pipeline, rb_tile tile) {
    const rb_kernel *kernel = pipeline->job->operation->kernel;
    rb_accumulators all = {{tile.c}};
    if (kernel->accumulators)
        all = kernel->accumulators(&pipeline->job->params, pipeline->device, tile);
    accumulator_list list = {0};
    for (int at = 0; at < RB_PAIR_ACCUMULATORS; at++)
        if (all.of_pairs[at].data) list.views[list.of_pairs++] = all.of_pairs[at];
    list.views[list.of_pairs] = all.of_rows;
    list.views[list.of_pairs + 1] = all.of_cols;
    list.count = list.of_pairs + (all.of_rows.data ? 2 : 0);
    return list;
}

/* Adds up the layers' partial sums at the tile's root. The others go on from zero. */
static rb_status gather_at_root(rb_pipeline *pipeline, const rb_step *step, rb_view sums) {
    RB_TRY(rb_grid_add_now(pipeline,
                           (rb_layer_sum){RB_ADD_AT_ROOT, sums, step->diagonal, step->root}));
    if (step->root != pipeline->world->rank) return rb_clear_now(pipeline, sums);
    return step->diagonal ? rb_mirror_now(pipeline, sums) : RB_OK;
}

rb_status rb_save_sums(rb_pipeline *pipeline, const rb_step *step, rb_tile tile) {
    rb_checkpoint *checkpoint = &pipeline->checkpoints.next;
    accumulator_list all = accumulators_of(pipeline, tile);
    for (int at = 0; at < all.of_pairs; at++) RB_TRY(gather_at_root(pipeline, step, all.views[at]));
    if (step->root != pipeline->world->rank) return RB_OK;
    rb_task of = {step->tile, rb_plan_panel(pipeline->plan, 0, checkpoint->position.panel).first};
    return save(pipeline, checkpoint, RB_SAVED_SUMS, of, all.views, all.count);
}

/* The part of an accumulator that belongs to a block of the result. */
static rb_block part_of(const accumulator_list *all, int at, rb_block block) {
    if (at < all->of_pairs) return block;
    return (rb_block){at == all->of_pairs ? block.rows : block.cols, {0, all->views[at].cols}};
}

static rb_status restore_from(rb_pipeline *pipeline, const rb_step *step,
                              const accumulator_list *all, const rb_spill *spill,
                              const rb_saved *saved) {
    rb_block common = rb_block_overlap(step->tile, saved->of.block);
    int64_t offset = saved->bytes.first;
    for (int at = 0; at < all->count; at++) {
        rb_block stored = part_of(all, at, saved->of.block), wanted = part_of(all, at, common);
        rb_file_matrix file =
            rb_spill_matrix(spill, offset, stored.cols.count, rb_type_size(all->views[at].type));
        offset += rb_cells(stored) * file.item_bytes;
        if (at < all->of_pairs && step->root != pipeline->world->rank) continue;
        rb_block place = rb_block_within(wanted, part_of(all, at, step->tile));
        RB_TRY(read_view(pipeline, &file, rb_block_within(wanted, stored),
                         rb_view_block(all->views[at], place)));
    }
    return RB_OK;
}

rb_status rb_restore_sums(rb_pipeline *pipeline, const rb_step *step, rb_tile tile) {
    accumulator_list all = accumulators_of(pipeline, tile);
    for (int at = 0; at < all.count; at++) RB_TRY(rb_clear_now(pipeline, all.views[at]));
    for (int64_t at = 0; at < pipeline->sums.count; at++) {
        const rb_saved *saved = &pipeline->sums.items[at];
        if (!rb_task_resumes_from((rb_task){step->tile, pipeline->job->depth.first}, saved->of))
            continue;
        rb_spill spill;
        rb_status status =
            rb_spill_reopen(pipeline->ctx, &spill, pipeline->work->spill_base, saved->file);
        if (status == RB_OK) status = restore_from(pipeline, step, &all, &spill, saved);
        rb_spill_drop(&spill);
        RB_TRY(status);
    }
    return RB_OK;
}
