/* For data with one short side: transpose(M) * M in one pass, and then its eigenpairs. */
#include "kernels/method.h"
#include "ops/pca/pass.h"
#include "ops/pca/residual.h"
#include "ops/pca/steps.h"

static rb_status add_strip(rb_pca_state *self, const rb_strip *strip, void *unused) {
    (void)unused;
    rb_kernel_params doubles = {.a_type = RB_F64, .b_type = RB_F64, .result_type = RB_F64};
    rb_view columns = rb_view_transposed(strip->values);
    rb_tile triangle = {columns, columns, .c = self->buffers.gram, .diagonal = true};
    self->run->workload->flops +=
        (double)columns.cols * (double)columns.rows * (double)(columns.rows + 1);
    RB_TRY(rb_pca_start(self));
    RB_TRY(rb_blas_run(&doubles, self->device, triangle, NULL));
    return rb_pca_finish(self);
}

/* The found vectors, and the features that are left out, would mix with the components whose value
 * is 0. A negative value keeps them apart. */
static rb_status set_apart(const rb_pca_state *self, double *gram) {
    int64_t width = self->plan.width;
    double largest = self->progress.noise;
    for (int64_t at = 0; at < width; at++) largest = fmax(largest, gram[at * width + at]);
    double shift = largest > 0 ? 2 * largest : 1, *vector = self->buffers.work;
    for (int64_t at = 0; at < width; at++)
        if (rb_is_left_out(self, at)) gram[at * width + at] = -shift;
    for (int64_t at = 0; at < self->progress.found; at++) {
        RB_TRY(rb_pca_copy(self, rb_view_dense(vector, RB_F64, 1, width),
                           rb_view_rows(self->buffers.found, (rb_span){at, 1})));
        for (int64_t row = 0; row < width; row++)
            for (int64_t col = 0; col <= row; col++)
                gram[row * width + col] -= shift * vector[row] * vector[col];
    }
    return RB_OK;
}

static rb_status check_residuals(rb_pca_state *self, rb_view vectors) {
    const rb_pca_buffers *buffers = &self->buffers;
    int64_t count = vectors.rows;
    rb_view residuals = rb_scratch_vectors(self, 1, count);
    double *coefficients = memset(buffers->coefficients, 0, count * count * sizeof(double)), excess;
    for (int64_t at = 0; at < count; at++)
        coefficients[at * count + at] = -buffers->ritz_values[at];
    RB_TRY(rb_pca_start(self));
    RB_TRY(self->device->backend->mirror(self->device, buffers->gram));
    RB_TRY(rb_pca_gemm(self, residuals, vectors, buffers->gram, false));
    RB_TRY(rb_pca_finish(self));
    RB_TRY(rb_combine(self, residuals, coefficients, vectors, true));
    RB_TRY(rb_judge_residuals(self, residuals, &excess));
    return excess <= 1 ? RB_OK : rb_fail_to_converge(self);
}

static rb_status solve(rb_pca_state *self) {
    const rb_pca_buffers *buffers = &self->buffers;
    rb_view on_host = rb_view_dense(buffers->ritz, RB_F64, self->plan.width, self->plan.width);
    rb_view vectors = rb_scratch_vectors(self, 0, rb_components_wanted(self));
    RB_TRY(rb_pca_copy(self, on_host, buffers->gram));
    RB_TRY(set_apart(self, on_host.data));
    RB_TRY(rb_pca_eigenpairs(self, on_host.data, on_host.rows, buffers->ritz_values));
    RB_TRY(rb_pca_copy(self, vectors, rb_first_rows(on_host, vectors.rows)));
    return check_residuals(self, vectors);
}

rb_status rb_solve_dense(rb_pca_state *self) {
    rb_status status = rb_pca_clear(self, self->buffers.gram);
    if (status == RB_OK)
        status = rb_for_each_strip(self, rb_found_vectors(self), true, add_strip, NULL);
    RB_TRY(rb_pca_add_up(self, status, self->buffers.gram));
    self->progress.iterations++;
    return rb_world_agree(self->world, self->world->rank == 0 ? solve(self) : RB_OK);
}
