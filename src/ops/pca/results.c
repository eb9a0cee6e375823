/* Writing the datasets. Each rank writes its rows of M's length, and the first rank the rest. */
#include "ops/pca/long_side.h"
#include "ops/pca/steps.h"

/* The row of a dataset that stands for a sample, or for a feature. */
static int64_t row_for(const rb_pca_state *self, int dataset, int64_t at) {
    return dataset == RB_VECTORS || dataset == RB_VALUES ? at : rb_column_of(self->params, at);
}

/* `values` is on the host, with a row for each of `places`, which are samples or features. The rows
 * of the variants between those, and before and after all of them, get NaN. */
static rb_status write_rows(const rb_pca_state *self, int index, rb_span places, rb_view values) {
    const rb_own_run *run = self->run;
    const rb_dataset *dataset = &run->result->datasets[index];
    bool has_features = index >= RB_LOADINGS,
         is_last = has_features && rb_end(places) == self->job->k;
    int64_t first = places.first == 0 ? 0 : row_for(self, index, places.first - 1) + 1;
    int64_t end = is_last ? dataset->shape.rows : row_for(self, index, rb_end(places) - 1) + 1;
    int64_t at_once = self->plan.piece_bytes / 8 / values.cols, place = places.first;
    rb_timeline_enter(run->timeline, RB_PHASE_WRITE);
    bool is_as_stored = !has_features && dataset->type == RB_F64 && values.col_stride == 1 &&
                        values.row_stride == values.cols;
    for (; first < end; first += at_once) {
        rb_block block = {{first, rb_min(at_once, end - first)}, {0, values.cols}};
        rb_view to =
            rb_view_dense(self->buffers.outgoing, dataset->type, block.rows.count, values.cols);
        if (is_as_stored) to.data = (double *)values.data + (first - places.first) * values.cols;
        for (int64_t row = 0; row < to.rows && !is_as_stored; row++) {
            bool is_given = place < rb_end(places) && row_for(self, index, place) == first + row;
            bool is_used = is_given && (!has_features || rb_is_used(self->params->features[place]));
            for (int64_t col = 0; col < to.cols; col++)
                rb_view_set(to, row, col,
                            is_used ? rb_view_get(values, place - places.first, col) : NAN);
            place += is_given;
        }
        RB_TRY(run->store->write(run->store, dataset, block, to.data));
        run->tally->bytes.written += rb_view_bytes(to);
    }
    return rb_timeline_leave(run->timeline, RB_PHASE_WRITE, RB_OK);
}

static void apply_signs(const rb_pca_state *self, rb_view vectors) {
    double *entries = vectors.data;
    for (int64_t row = 0; row < vectors.rows; row++)
        for (int64_t col = 0; col < vectors.cols; col++) /* adding 0 leaves no -0 */
            entries[rb_view_at(vectors, row, col)] =
                entries[rb_view_at(vectors, row, col)] * self->buffers.signs[col] + 0;
}

static void add_null_entries(const rb_pca_state *self, rb_span rows, rb_view vectors) {
    int64_t count = vectors.cols, passed = rb_first_rows_before(self, rows.first);
    for (int64_t row = 0; row < rows.count && passed < count; row++) {
        int64_t place = rb_place_in_first_rows(self, rows.first + row, &passed);
        for (int64_t at = self->progress.nonzero; at < count && place >= 0; at++)
            rb_view_set(vectors, row, at, self->buffers.null_entries[at * count + place]);
    }
}

static rb_status write_long_side(rb_pca_state *self, rb_span rows, rb_view vectors) {
    int64_t at_once = self->plan.piece_bytes / 8 / vectors.cols;
    for (int64_t first = 0; first < rows.count; first += at_once) {
        rb_span own = {first, rb_min(at_once, rows.count - first)},
                places = {rows.first + first, own.count};
        rb_view on_host = rb_view_dense(self->buffers.transit, RB_F64, own.count, vectors.cols);
        RB_TRY(rb_pca_copy(self, on_host, rb_view_rows(vectors, own)));
        if (self->progress.nonzero < vectors.cols) add_null_entries(self, places, on_host);
        apply_signs(self, on_host);
        RB_TRY(write_rows(self, self->plan.has_sample_rows ? RB_VECTORS : RB_LOADINGS, places,
                          on_host));
    }
    return RB_OK;
}

static rb_status write_short_side(const rb_pca_state *self) {
    rb_view found = self->buffers.found;
    int64_t at_once = self->plan.piece_bytes / 8 / found.rows;
    for (int64_t first = 0; first < found.cols; first += at_once) {
        rb_span places = {first, rb_min(at_once, found.cols - first)};
        rb_view on_host = rb_view_dense(self->buffers.transit, RB_F64, found.rows, places.count);
        RB_TRY(rb_pca_copy(self, on_host, rb_view_cols(found, places)));
        apply_signs(self, rb_view_transposed(on_host));
        RB_TRY(write_rows(self, self->plan.has_sample_rows ? RB_LOADINGS : RB_VECTORS, places,
                          rb_view_transposed(on_host)));
    }
    return RB_OK;
}

/* A variant that is read as its other allele has a negative scale. */
static rb_status write_features(const rb_pca_state *self) {
    int64_t at_once = self->plan.piece_bytes / (int64_t)sizeof(rb_feature), all = self->job->k;
    for (int64_t first = 0; first < all; first += at_once) {
        rb_span places = {first, rb_min(at_once, all - first)};
        rb_view both = rb_view_dense(self->buffers.transit, RB_F64, places.count, 2);
        for (int64_t at = 0; at < places.count; at++) {
            rb_feature own = self->params->features[first + at];
            rb_view_set(both, at, 0, own.scale < 0 ? 2 - own.mean : own.mean);
            rb_view_set(both, at, 1, fabs(own.scale));
        }
        RB_TRY(write_rows(self, RB_MEAN, places, rb_view_cols(both, (rb_span){0, 1})));
        RB_TRY(write_rows(self, RB_SCALE, places, rb_view_cols(both, (rb_span){1, 1})));
    }
    return RB_OK;
}

static rb_status write_model(const rb_pca_state *self) {
    rb_view values = rb_view_dense(self->buffers.line[0], RB_F64, self->job->n, 1);
    for (int64_t at = 0; at < values.rows; at++)
        rb_view_set(values, at, 0,
                    self->buffers.squares[at] / self->params->divisor / self->unit / self->unit);
    RB_TRY(write_rows(self, RB_VALUES, (rb_span){0, values.rows}, values));
    RB_TRY(write_features(self));
    return write_short_side(self);
}

rb_status rb_write_components(rb_pca_state *self) {
    bool has_model = self->world->rank == 0 && !rb_pca_projects(self->job);
    rb_status status = has_model ? write_model(self) : RB_OK;
    if (status == RB_OK) status = rb_for_each_part_of_vectors(self, write_long_side);
    return rb_world_agree(self->world, status);
}
