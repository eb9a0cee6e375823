#include "ops/pca/buffers.h"

#include "ops/pca/lapack.h"

static void lay_out_pass(const rb_job *job, const rb_pca_plan *plan, rb_arenas *from,
                         rb_pca_buffers *buffers) {
    const rb_source *source = plan->matrix.source;
    int64_t chunk_bytes = source->chunk.rows * source->chunk.cols * rb_type_size(source->type);
    int readers = plan->is_in_place ? 0 : plan->readers;
    if (!plan->is_in_place)
        buffers->window = rb_arena_take(&from->device, rb_pca_stored_bytes(plan, plan->window));
    RB_TAKE(&from->device, buffers->features, job->k);
    RB_TAKE(&from->device, buffers->lanes, rb_pca_lane_room(plan));
    RB_TAKE(&from->device, buffers->strip, plan->strip * plan->width);
    for (int at = 0; at < 2; at++)
        RB_TAKE(&from->device, buffers->thin[at], rb_max(plan->strip, plan->batch) * plan->block);
    buffers->pieces =
        rb_arena_slots(&from->pinned, readers, rb_max(plan->piece_bytes, chunk_bytes));
    buffers->transit = rb_arena_take(&from->pinned, plan->piece_bytes);
    buffers->read_scratch = rb_arena_slots(&from->host, readers, source->scratch_bytes);
    buffers->outgoing = rb_arena_take(&from->host, plan->piece_bytes);
    RB_TAKE(&from->host, buffers->moments, rb_pca_of(job)->cohort ? 0 : job->k);
}

static void lay_out_components(int64_t count, int64_t width, rb_arenas *from,
                               rb_pca_buffers *buffers) {
    buffers->found = rb_arena_view(&from->device, RB_F64, count, width);
    buffers->mixing = rb_arena_view(&from->device, RB_F64, count, count);
    RB_TAKE(&from->host, buffers->ranges, count);
    RB_TAKE(&from->host, buffers->squares, count);
    RB_TAKE(&from->host, buffers->signs, count);
    RB_TAKE(&from->host, buffers->residuals, count);
    RB_TAKE(&from->host, buffers->null_entries, count * count);
}

static void lay_out_solver(const rb_pca_plan *plan, bool is_first, rb_arenas *from,
                           rb_pca_buffers *buffers) {
    int64_t block = plan->block, dense = plan->solver == RB_DENSE_SOLVER ? plan->width : 0;
    int64_t vectors = plan->solver != RB_KRYLOV_SOLVER ? 0 : is_first ? plan->capacity : block;
    int64_t side = is_first ? rb_max(block, rb_pca_solved_side(plan)) : 0;
    int64_t small = 2 * block * rb_max(vectors, block);
    buffers->scratch = rb_arena_view(&from->device, RB_F64, is_first ? 2 * block : 0, plan->width);
    buffers->basis = rb_arena_view(&from->device, RB_F64, vectors, plan->width);
    buffers->images = rb_arena_view(&from->device, RB_F64, vectors, plan->width);
    buffers->gram = rb_arena_view(&from->device, RB_F64, dense, dense);
    RB_TAKE(&from->device, buffers->small, small);
    if (is_first && plan->solves_on_device)
        buffers->eigen_room = rb_arena_view(&from->device, RB_F64, 1, rb_eigensolver_room(side));
    RB_TAKE(&from->host, buffers->projected, vectors * vectors);
    RB_TAKE(&from->host, buffers->ritz, side * side);
    RB_TAKE(&from->host, buffers->ritz_values, side);
    RB_TAKE(&from->host, buffers->coefficients, small);
    RB_TAKE(&from->host, buffers->overlaps, block * block);
    for (int at = 0; at < 2; at++) RB_TAKE(&from->host, buffers->line[at], block);
    RB_TAKE(&from->host, buffers->work, rb_lapack_work(side));
}

void rb_pca_lay_out(const rb_job *job, const rb_pca_plan *plan, bool is_first, rb_arenas *from,
                    rb_pca_buffers *buffers) {
    lay_out_pass(job, plan, from, buffers);
    lay_out_components(job->n, plan->width, from, buffers);
    if (plan->solver != RB_NO_SOLVER) lay_out_solver(plan, is_first, from, buffers);
}
