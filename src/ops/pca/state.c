#include "ops/pca/state.h"

#include "ops/pca/lapack.h"

rb_status rb_pca_start(const rb_pca_state *self) {
    return rb_start_timed_work(self->run->timeline, self->device);
}

rb_status rb_pca_finish(const rb_pca_state *self) {
    return rb_finish_timed_work(self->run->timeline, self->device);
}

rb_status rb_pca_gemm(const rb_pca_state *self, rb_view to, rb_view a, rb_view b, bool accumulate) {
    rb_count_product(self, to, a.cols);
    return self->device->backend->gemm(self->device, to, a, b, accumulate);
}

rb_status rb_pca_copy(const rb_pca_state *self, rb_view to, rb_view from) {
    return rb_device_copy(self->device, RB_STREAM_COMPUTE, to, from);
}

rb_status rb_pca_clear(const rb_pca_state *self, rb_view view) {
    RB_TRY(rb_pca_start(self));
    RB_TRY(rb_fill_zero(self->device, view));
    return rb_pca_finish(self);
}

rb_status rb_inner_products(const rb_pca_state *self, double *products, rb_view a, rb_view b) {
    rb_view small = rb_view_dense(self->buffers.small, RB_F64, a.rows, b.rows);
    RB_TRY(rb_pca_start(self));
    RB_TRY(rb_pca_gemm(self, small, a, b, false));
    RB_TRY(rb_pca_finish(self));
    return rb_pca_copy(self, rb_view_dense(products, RB_F64, a.rows, b.rows), small);
}

rb_status rb_combine(const rb_pca_state *self, rb_view to, const double *coefficients, rb_view from,
                     bool accumulate) {
    rb_view small = rb_view_dense(self->buffers.small, RB_F64, to.rows, from.rows);
    RB_TRY(
        rb_pca_copy(self, small, rb_view_dense((void *)coefficients, RB_F64, to.rows, from.rows)));
    RB_TRY(rb_pca_start(self));
    RB_TRY(rb_pca_gemm(self, to, small, rb_view_transposed(from), accumulate));
    return rb_pca_finish(self);
}

rb_status rb_project_out(const rb_pca_state *self, rb_view vectors, rb_view known) {
    double *coefficients = self->buffers.coefficients;
    if (known.rows == 0) return RB_OK;
    RB_TRY(rb_inner_products(self, coefficients, vectors, known));
    for (int64_t at = 0; at < vectors.rows * known.rows; at++) coefficients[at] *= -1;
    return rb_combine(self, vectors, coefficients, known, true);
}

rb_status rb_pca_eigenpairs(const rb_pca_state *self, double *matrix, int64_t side,
                            double *values) {
    rb_eigenproblem problem = {
        .side = side, .work = self->buffers.work, .room = self->buffers.eigen_room};
    problem.matrix = matrix, problem.values = values;
    rb_timeline_enter(self->run->timeline, RB_PHASE_COMBINE);
    return rb_timeline_leave(self->run->timeline, RB_PHASE_COMBINE,
                             rb_eigenpairs(self->device, &problem));
}

bool rb_next_transit(const rb_pca_state *self, rb_view view, rb_transit *piece) {
    int64_t first = piece->first + piece->on_host.cols;
    int64_t count = rb_min(self->plan.piece_bytes / 8, view.rows * view.cols - first);
    *piece = (rb_transit){rb_view_dense((double *)view.data + first, RB_F64, 1, count),
                          rb_view_dense(self->buffers.transit, RB_F64, 1, count), first};
    return count > 0;
}

/* A rank whose copy fails goes on through the pieces, since the others wait for it in each. */
static rb_status exchange(const rb_pca_state *self, rb_status mine, rb_view view, bool adds) {
    const rb_world *world = self->world;
    bool is_first = world->rank == 0, sends = adds || is_first, receives = adds == is_first;
    RB_TRY(rb_world_agree(world, mine));
    if (world->size == 1) return RB_OK;
    rb_timeline_enter(self->run->timeline, RB_PHASE_EXCHANGE);
    for (rb_transit piece = {0}; rb_next_transit(self, view, &piece);) {
        rb_view host = piece.on_host;
        if (sends) mine = rb_first_failure(mine, rb_pca_copy(self, host, piece.on_device));
        if (adds)
            rb_world_reduce(world, host.data, (int)host.cols, RB_SUM_DOUBLE);
        else
            rb_world_broadcast(world, host.data, (int)rb_view_bytes(host), 0);
        if (receives) mine = rb_first_failure(mine, rb_pca_copy(self, piece.on_device, host));
    }
    rb_traffic *bytes = &self->run->tally->bytes;
    bytes->sent += sends ? rb_view_bytes(view) : 0;
    bytes->received += receives ? rb_view_bytes(view) : 0;
    return rb_world_agree(world, rb_timeline_leave(self->run->timeline, RB_PHASE_EXCHANGE, mine));
}

rb_status rb_pca_broadcast(const rb_pca_state *self, rb_status mine, rb_view view) {
    return exchange(self, mine, view, false);
}

rb_status rb_pca_add_up(const rb_pca_state *self, rb_status mine, rb_view view) {
    return exchange(self, mine, view, true);
}

void rb_pca_broadcast_numbers(const rb_pca_state *self, double *numbers, int64_t rows) {
    int64_t count = self->job->n;
    for (int64_t row = 0; row < rows; row++)
        rb_world_broadcast(self->world, numbers + row * count, (int)(count * sizeof *numbers), 0);
}
