/* The vectors are M * transpose(found) * transpose(mixing). Mostly `mixing` only divides each by
 * its singular value. Where they differ much in size it also makes them orthogonal, which a second
 * product does without the rounding of the first. */
#include "ops/pca/long_side.h"

#include "ops/pca/lapack.h"
#include "ops/pca/moments.h"
#include "ops/pca/pass.h"
#include "ops/pca/steps.h"

/* Rounding leaves M * v / s orthogonal only to about 1e-16 * (s1 / s)^2. */
#define LEAST_PLAIN_SQUARE 1e-4

static rb_status visit_strip(rb_pca_state *self, const rb_strip *strip, void *argument) {
    rb_span rows = strip->rows;
    rb_vector_visitor **visit = argument;
    bool mixes = !rb_pca_projects(self->job);
    rb_view scores = rb_view_dense(self->buffers.thin[0], RB_F64, rows.count, self->job->n);
    rb_view vectors = rb_view_dense(self->buffers.thin[1], RB_F64, rows.count, self->job->n);
    RB_TRY(rb_pca_start(self));
    RB_TRY(rb_find_scores(self, rb_view_transposed(scores), self->buffers.found, strip));
    if (mixes) RB_TRY(rb_pca_gemm(self, vectors, scores, self->buffers.mixing, false));
    RB_TRY(rb_pca_finish(self));
    return (*visit)(self, rows, mixes ? vectors : scores);
}

rb_status rb_for_each_part_of_vectors(rb_pca_state *self, rb_vector_visitor *visit) {
    return rb_for_each_strip(self, (rb_view){0}, false, visit_strip, &visit);
}

int64_t rb_place_in_first_rows(const rb_pca_state *self, int64_t row, int64_t *passed) {
    bool is_used = self->plan.has_sample_rows || rb_is_used(self->params->features[row]);
    return is_used && *passed < self->job->n ? (*passed)++ : -1;
}

int64_t rb_first_rows_before(const rb_pca_state *self, int64_t row) {
    int64_t passed = 0;
    for (int64_t at = 0; at < row && passed < self->job->n; at++)
        rb_place_in_first_rows(self, at, &passed);
    return passed;
}

/* `orthogonalising` is for the components that are not 0, or NULL. */
static rb_status set_mixing(const rb_pca_state *self, const double *orthogonalising) {
    const rb_pca_buffers *buffers = &self->buffers;
    int64_t all = self->job->n, count = self->progress.nonzero;
    double *mixing = memset(buffers->coefficients, 0, all * all * sizeof(double));
    for (int64_t row = 0; row < count; row++)
        for (int64_t col = 0; col <= row; col++)
            mixing[row * all + col] =
                (orthogonalising ? orthogonalising[row * count + col] : row == col) /
                sqrt(buffers->squares[col]);
    return rb_pca_copy(self, buffers->mixing, rb_view_dense(mixing, RB_F64, all, all));
}

static rb_status add_overlaps(rb_pca_state *self, rb_span rows, rb_view vectors) {
    (void)rows;
    const rb_pca_buffers *buffers = &self->buffers;
    rb_view nonzero = rb_first_rows(rb_view_transposed(vectors), self->progress.nonzero);
    RB_TRY(rb_inner_products(self, buffers->coefficients, nonzero, nonzero));
    for (int64_t at = 0; at < nonzero.rows * nonzero.rows; at++)
        buffers->overlaps[at] += buffers->coefficients[at];
    return RB_OK;
}

static rb_status mix_orthogonally(const rb_pca_state *self) {
    RB_TRY(rb_inverse_cholesky(self->device, self->buffers.overlaps, self->progress.nonzero));
    return set_mixing(self, self->buffers.overlaps);
}

/* Takes from each vector what it has of the larger ones, which costs a pass. */
static rb_status orthogonalise(rb_pca_state *self) {
    int64_t count = self->progress.nonzero * self->progress.nonzero;
    memset(self->buffers.overlaps, 0, count * sizeof(double));
    RB_TRY(rb_world_agree(self->world, rb_for_each_part_of_vectors(self, add_overlaps)));
    rb_world_reduce(self->world, self->buffers.overlaps, (int)count, RB_SUM_DOUBLE);
    return rb_pca_broadcast(self, self->world->rank == 0 ? mix_orthogonally(self) : RB_OK,
                            self->buffers.mixing);
}

static rb_status look_at_vectors(rb_pca_state *self, rb_span rows, rb_view vectors) {
    int64_t count = vectors.cols, passed = rb_first_rows_before(self, rows.first);
    for (int64_t row = 0; row < rows.count && passed < count && self->progress.nonzero < count;
         row++) {
        int64_t place = rb_place_in_first_rows(self, rows.first + row, &passed);
        if (place < 0) continue;
        RB_TRY(rb_pca_copy(self, rb_view_dense(self->buffers.line[0], RB_F64, 1, count),
                           rb_view_rows(vectors, (rb_span){row, 1})));
        for (int64_t at = 0; at < count; at++)
            self->buffers.null_entries[at * count + place] = self->buffers.line[0][at];
    }
    return self->plan.has_sample_rows
               ? rb_add_moments(self, (rb_stored_block){vectors}, self->buffers.ranges)
               : RB_OK;
}

/* A vector that is orthogonal to the others' entries in the first rows, and 0 elsewhere, is
 * orthogonal to them. There are always enough of those. */
static rb_status complete(const rb_pca_state *self) {
    const rb_pca_buffers *buffers = &self->buffers;
    int64_t count = self->job->n;
    RB_TRY(rb_complete_rows(self->device, buffers->null_entries, count, self->progress.nonzero,
                            buffers->work));
    for (int64_t at = self->progress.nonzero * count;
         at < count * count && self->plan.has_sample_rows; at++) {
        rb_feature_moments *range = &buffers->ranges[at / count];
        range->least = fmin(range->least, buffers->null_entries[at]);
        range->most = fmax(range->most, buffers->null_entries[at]);
    }
    return RB_OK;
}

static rb_status settle_signs(const rb_pca_state *self) {
    const rb_pca_buffers *buffers = &self->buffers;
    int64_t count = self->job->n;
    if (self->progress.nonzero < count) RB_TRY(complete(self));
    rb_stored_block found = {buffers->found, .has_feature_rows = true};
    if (!self->plan.has_sample_rows) RB_TRY(rb_add_moments(self, found, buffers->ranges));
    for (int64_t at = 0; at < count; at++)
        buffers->signs[at] = buffers->ranges[at].most >= -buffers->ranges[at].least ? 1 : -1;
    return RB_OK;
}

/* The samples' largest entry is to be positive. Where they are M's rows, finding it takes a pass.
 */
static rb_status find_signs(rb_pca_state *self) {
    const rb_pca_buffers *buffers = &self->buffers;
    int64_t count = self->job->n;
    bool completes = self->progress.nonzero < count;
    memset(buffers->ranges, 0, count * sizeof *buffers->ranges);
    memset(buffers->null_entries, 0, count * count * sizeof(double));
    if (completes || self->plan.has_sample_rows)
        RB_TRY(rb_world_agree(self->world, rb_for_each_part_of_vectors(self, look_at_vectors)));
    if (self->plan.has_sample_rows) rb_share_moments(self, buffers->ranges, count);
    if (completes)
        rb_world_reduce(self->world, buffers->null_entries, (int)(count * count), RB_SUM_DOUBLE);
    RB_TRY(RB_ON_FIRST_RANK(self->world, settle_signs(self)));
    rb_pca_broadcast_numbers(self, buffers->null_entries, completes ? count : 0);
    rb_pca_broadcast_numbers(self, buffers->signs, 1);
    return RB_OK;
}

rb_status rb_prepare_long_side(rb_pca_state *self) {
    const double *squares = self->buffers.squares;
    int64_t nonzero = self->progress.nonzero;
    RB_TRY(rb_world_agree(self->world, set_mixing(self, NULL)));
    if (nonzero > 0 && squares[nonzero - 1] < LEAST_PLAIN_SQUARE * squares[0])
        RB_TRY(orthogonalise(self));
    return find_signs(self);
}
