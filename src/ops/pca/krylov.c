/* The iteration: the first rank chooses a block of vectors, and all ranks multiply it. */
#include "base/clock.h"
#include "ops/pca/checkpoint.h"
#include "ops/pca/pass.h"
#include "ops/pca/residual.h"
#include "ops/pca/steps.h"

enum { PATIENCE = 200 }; /* iterations, within which the residual must halve */
#define NOTE_SECONDS 1.0

/* What the first rank tells the others after each iteration. */
typedef struct {
    int64_t pending;
    double excess;
} verdict;

typedef struct {
    rb_basis *basis;
    verdict last;
    double first_excess, done, noted_at;
    double record;     /* the excess when it last halved */
    int64_t record_at; /* and that iteration */
} iteration;

typedef struct {
    rb_view vectors, images;
} product;

/* Both products use the strip while it is there, so a pass reads the data once. */
static rb_status add_strip(rb_pca_state *self, const rb_strip *strip, void *argument) {
    const product *block = argument;
    rb_view scores =
        rb_view_dense(self->buffers.thin[0], RB_F64, block->vectors.rows, strip->rows.count);
    RB_TRY(rb_pca_start(self));
    RB_TRY(rb_find_scores(self, scores, block->vectors, strip));
    RB_TRY(rb_add_images(self, block->images, scores, strip));
    return rb_pca_finish(self);
}

/* The other ranks have a basis of size 0, and so take the block at its start. */
static rb_status multiply(const iteration *self) {
    rb_pca_state *state = self->basis->state;
    rb_span pending = {self->basis->size, self->last.pending};
    product block = {rb_view_rows(state->buffers.basis, pending),
                     rb_view_rows(state->buffers.images, pending)};
    RB_TRY(rb_pca_broadcast(state, rb_stop_check(state->ctx), block.vectors));
    rb_status status = rb_pca_clear(state, block.images);
    if (status == RB_OK)
        status = rb_for_each_strip(state, rb_found_vectors(state), false, add_strip, &block);
    return rb_pca_add_up(state, status, block.images);
}

static void show(iteration *self) {
    const rb_pca_state *state = self->basis->state;
    double excess = self->last.excess, now = rb_now();
    if (excess <= 1) return;
    if (self->first_excess == 0) self->first_excess = excess;
    self->done = fmax(self->done, 0.95 * (1 - log(excess) / log(self->first_excess)));
    if (state->progress.found == 0) rb_show_progress(state->ctx, self->done); /* which only rises */
    if (self->noted_at > 0 &&
        now < self->noted_at + fmax(NOTE_SECONDS, (now - state->ctx->started) / 20))
        return;
    self->noted_at = now;
    rb_note(state->ctx, "after %s the residual is %.1e",
            rb_count_text(state->progress.iterations, "iteration").text, state->params->residual);
}

static rb_status advance(iteration *self) {
    const rb_pca_state *state = self->basis->state;
    verdict *last = &self->last;
    RB_TRY(rb_basis_advance(self->basis, &last->excess));
    last->pending = self->basis->pending;
    show(self);
    if (last->excess <= self->record / 2)
        self->record = last->excess, self->record_at = state->progress.iterations;
    bool is_stuck = last->pending == 0 || state->progress.iterations > self->record_at + PATIENCE;
    return last->excess > 1 && is_stuck ? rb_fail_to_converge(state) : RB_OK;
}

static rb_status begin(iteration *self) {
    if (self->basis->pending > 0) return advance(self); /* from a checkpoint */
    RB_TRY(rb_basis_start(self->basis));
    self->last = (verdict){self->basis->pending, INFINITY};
    return RB_OK;
}

static rb_status on_first_rank(iteration *self, rb_status (*step)(iteration *)) {
    const rb_world *world = self->basis->state->world;
    RB_TRY(rb_world_agree(world, world->rank == 0 ? step(self) : RB_OK));
    rb_world_broadcast(world, &self->last, sizeof self->last, 0);
    return RB_OK;
}

rb_status rb_solve_by_krylov(rb_basis *basis) {
    rb_pca_state *state = basis->state;
    iteration self = {basis, .record = INFINITY, .record_at = state->progress.iterations};
    RB_TRY(on_first_rank(&self, begin));
    while (self.last.excess > 1) {
        RB_TRY(multiply(&self));
        state->progress.iterations++;
        RB_TRY(on_first_rank(&self, advance));
        if (self.last.excess > 1) RB_TRY(rb_save_progress_if_due(basis));
    }
    return RB_ON_FIRST_RANK(
        state->world,
        rb_ritz_vectors(basis, state->buffers.basis, rb_components_wanted(state), &(rb_view){0}));
}
