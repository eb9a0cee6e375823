#include "ops/pca/pass.h"

#include <omp.h>

/* Packed calls are counted in whole bytes. */
static rb_span in_items(const rb_source *source, rb_span cols) {
    return source->read_packed ? (rb_span){cols.first / 4, rb_packed_bytes(cols.count)} : cols;
}

static rb_view items_at(const rb_source *source, void *memory, rb_block items) {
    return rb_view_dense(memory, source->read_packed ? RB_U8 : source->type, items.rows.count,
                         items.cols.count);
}

typedef struct {
    const rb_pca_state *state;
    const rb_source *source;
    rb_block stored;  /* the window */
    rb_pieces pieces; /* of its items */
} loading;

static rb_status load_piece(const loading *self, int64_t index, int reader) {
    const rb_source *source = self->source;
    const rb_pca_buffers *buffers = &self->state->buffers;
    rb_block items = rb_piece(&self->pieces, index), piece = items, all = self->pieces.whole;
    if (source->read_packed)
        piece.cols =
            rb_overlap((rb_span){4 * items.cols.first, 4 * items.cols.count}, self->stored.cols);
    rb_view from = items_at(source, rb_slot(buffers->pieces, reader), items);
    rb_view to = rb_view_block(items_at(source, buffers->window, all), rb_block_within(items, all));
    RB_TRY(rb_stop_check(source->ctx));
    RB_TRY((source->read_packed ? source->read_packed : source->read)(
        source, piece, from.data, rb_slot(buffers->read_scratch, reader)));
    rb_device *device = self->state->device;
    if (!device->backend->is_host) return rb_device_copy(device, RB_STREAM_ARRAYS, to, from);
    rb_view_copy(to, from);
    return RB_OK;
}

static rb_status load(rb_pca_state *state, rb_block stored) {
    const rb_source *source = state->plan.matrix.source;
    rb_block items = {stored.rows, in_items(source, stored.cols)};
    rb_shape grain = {source->chunk.rows, in_items(source, (rb_span){0, source->chunk.cols}).count};
    int64_t most = state->plan.piece_bytes / rb_type_size(source->type);
    loading self = {state, source, stored, rb_pieces_of(items, grain, most)};
    int worst = RB_OK;
    rb_timeline_enter(state->run->timeline, RB_PHASE_READ);
#pragma omp parallel for num_threads(state->plan.readers) schedule(dynamic) reduction(max : worst)
    for (int64_t index = 0; index < self.pieces.count; index++)
        if (worst <= RB_OK) worst = (int)load_piece(&self, index, omp_get_thread_num());
    state->run->tally->bytes.read += rb_view_bytes(items_at(source, NULL, items));
    return rb_timeline_leave(state->run->timeline, RB_PHASE_READ, (rb_status)worst);
}

static rb_block stored_block(const rb_pca_plan *plan, rb_span rows) {
    return rb_operand_stored(plan->matrix, (rb_block){rows, {0, plan->width}});
}

/* All but where its values lie. */
static rb_stored_block kind_of_window(const rb_pca_state *self) {
    const rb_source *source = self->plan.matrix.source;
    return (rb_stored_block){{.type = source->type},
                             source->read_packed,
                             self->params->cohort,
                             self->job->inputs[RB_A].transposed};
}

static bool has_thin_product(const rb_pca_state *self) {
    return self->plan.batch > 0 &&
           RB_WITH_CUDA(rb_cuda_has_thin_product(self->device, kind_of_window(self)));
}

rb_status rb_load_pass_kernels(const rb_pca_state *self) {
    if (self->device->backend->is_host) return RB_OK;
    RB_TRY(RB_WITH_CUDA(rb_cuda_load_pca(self->ctx)));
    if (!has_thin_product(self)) return RB_OK;
    return RB_WITH_CUDA(rb_cuda_load_thin_product(self->device, kind_of_window(self)));
}

/* Moves `rows` on to the next window, and brings that to the device unless it is there. */
static rb_status next_window(rb_pca_state *self, rb_span *rows, rb_stored_block *window) {
    const rb_pca_plan *plan = &self->plan;
    const rb_source *source = plan->matrix.source;
    *rows = rb_overlap((rb_span){rb_end(*rows), plan->window}, self->share);
    rb_block stored = stored_block(plan, *rows);
    *window = kind_of_window(self);
    if (plan->is_in_place) {
        window->values = rb_view_block(source->array, stored);
        return RB_OK;
    }
    window->values = items_at(source, self->buffers.window,
                              (rb_block){stored.rows, in_items(source, stored.cols)});
    window->values.cols = stored.cols.count;
    if (rb_same_span(*rows, self->loaded)) return RB_OK;
    self->loaded = (rb_span){0};
    RB_TRY(load(self, stored));
    self->loaded = *rows;
    return RB_OK;
}

rb_status rb_for_each_window(rb_pca_state *self, rb_window_visitor *visit) {
    for (rb_span rows = {self->share.first, 0}; rb_end(rows) < rb_end(self->share);) {
        rb_stored_block window;
        RB_TRY(next_window(self, &rows, &window));
        RB_TRY(visit(self, rows, window));
    }
    return RB_OK;
}

rb_stored_block rb_stored_part(rb_stored_block whole, rb_block part) {
    if (whole.is_packed) part.cols.first /= 4;
    whole.values = rb_view_block(whole.values, part);
    return whole;
}

/* `rows` count from the window's first, which is row `offset` of M. */
static rb_strip strip_of(const rb_pca_state *self, rb_stored_block window, int64_t offset,
                         rb_span rows) {
    const rb_pca_plan *plan = &self->plan;
    return (rb_strip){{offset + rows.first, rows.count},
                      {rb_stored_part(window, stored_block(plan, rows)),
                       self->buffers.features + (plan->has_sample_rows ? 0 : offset + rows.first)}};
}

static rb_status standardise(const rb_pca_state *self, rb_strip *strip) {
    rb_view stored = strip->stored.from.values;
    rb_standardise_call call = {
        rb_view_dense(self->buffers.strip, RB_F64, stored.rows, stored.cols), strip->stored};
    strip->values = self->plan.matrix.transposed ? rb_view_transposed(call.to) : call.to;
    RB_TRY(rb_pca_start(self));
    RB_TRY(self->device->backend->is_host ? rb_cpu_standardise(self->device, &call)
                                          : RB_WITH_CUDA(rb_cuda_standardise(self->device, &call)));
    return rb_pca_finish(self);
}

static rb_status deflate(const rb_pca_state *self, rb_view strip, rb_view vectors) {
    if (vectors.rows == 0) return RB_OK;
    rb_view scores = rb_view_dense(self->buffers.thin[0], RB_F64, strip.rows, vectors.rows);
    rb_view negated = rb_view_dense(self->buffers.thin[1], RB_F64, strip.rows, vectors.rows);
    rb_view columns = rb_view_transposed(vectors);
    RB_TRY(rb_pca_start(self));
    RB_TRY(rb_pca_gemm(self, scores, strip, vectors, false));
    RB_TRY(self->device->backend->convert(self->device, negated, scores,
                                          (rb_adjustment){.scale = -1}));
    RB_TRY(self->plan.matrix.transposed
               ? rb_pca_gemm(self, rb_view_transposed(strip), columns, negated, true)
               : rb_pca_gemm(self, strip, negated, columns, true));
    return rb_pca_finish(self);
}

rb_status rb_for_each_strip(rb_pca_state *self, rb_view deflated, bool needs_values,
                            rb_strip_visitor *visit, void *argument) {
    needs_values |= deflated.rows > 0 || !has_thin_product(self);
    int64_t height = needs_values ? self->plan.strip : self->plan.batch;
    for (rb_span rows = {self->share.first, 0}; rb_end(rows) < rb_end(self->share);) {
        rb_stored_block window;
        RB_TRY(next_window(self, &rows, &window));
        for (int64_t first = 0; first < rows.count; first += height) {
            rb_span own = {first, rb_min(height, rows.count - first)};
            rb_strip strip = strip_of(self, window, rows.first, own);
            RB_TRY(rb_stop_check(self->ctx));
            if (needs_values) RB_TRY(standardise(self, &strip));
            RB_TRY(deflate(self, strip.values, deflated));
            RB_TRY(visit(self, &strip, argument));
        }
    }
    return RB_OK;
}

/* The memory for a strip's values is free, so it serves as room. */
static rb_status multiply_as_stored(const rb_pca_state *self, rb_thin_product call) {
    call.room = rb_view_dense(self->buffers.strip, RB_F64, 1, self->plan.strip * self->plan.width);
    rb_count_product(self, call.to, call.vectors.cols);
    return RB_WITH_CUDA(rb_cuda_thin_product(self->device, &call));
}

rb_status rb_find_scores(const rb_pca_state *self, rb_view scores, rb_view vectors,
                         const rb_strip *strip) {
    if (!strip->values.data)
        return multiply_as_stored(
            self, (rb_thin_product){scores, vectors, strip->stored, self->plan.matrix.transposed});
    return rb_view_is_row_major(scores)
               ? rb_pca_gemm(self, scores, vectors, strip->values, false)
               : rb_pca_gemm(self, rb_view_transposed(scores), strip->values, vectors, false);
}

rb_status rb_add_images(const rb_pca_state *self, rb_view images, rb_view scores,
                        const rb_strip *strip) {
    if (!strip->values.data)
        return multiply_as_stored(self, (rb_thin_product){images, scores, strip->stored,
                                                          !self->plan.matrix.transposed, true});
    return rb_pca_gemm(self, images, scores, rb_view_transposed(strip->values), true);
}

rb_status rb_send_features(const rb_pca_state *self) {
    rb_view all = rb_view_dense(self->buffers.features, RB_F64, self->job->k, 2);
    for (rb_transit piece = {0}; rb_next_transit(self, all, &piece);) {
        double *numbers = piece.on_host.data;
        for (int64_t at = piece.first; at < piece.first + piece.on_host.cols; at++) {
            rb_feature feature = self->params->features[at / 2];
            *numbers++ = at % 2 == 0 ? feature.mean : self->unit / feature.scale;
        }
        RB_TRY(rb_pca_copy(self, piece.on_device, piece.on_host));
    }
    return RB_OK;
}
