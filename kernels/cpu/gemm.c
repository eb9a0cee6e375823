/* Floating-point products: OpenBLAS, and the obvious loop beside it. */
#include "kernels/cpu/cpu.h"

#include <cblas.h>

const char *rb_cpu_library(void) {
    return openblas_get_config();
}

static int leading(rb_view view) {
    return (int)(rb_view_is_row_major(view) ? view.row_stride : view.col_stride);
}

rb_status rb_cpu_gemm(rb_device *device, rb_view c, rb_view a, rb_view b, bool accumulate) {
    enum CBLAS_TRANSPOSE turn_a = rb_view_is_row_major(a) ? CblasNoTrans : CblasTrans;
    enum CBLAS_TRANSPOSE turn_b = rb_view_is_row_major(b) ? CblasTrans : CblasNoTrans;
    int m = (int)c.rows, n = (int)c.cols, k = (int)a.cols;
    rb_cpu_enter_blas(device->threads);
    if (c.type == RB_F32)
        cblas_sgemm(CblasRowMajor, turn_a, turn_b, m, n, k, 1, a.data, leading(a), b.data,
                    leading(b), accumulate ? 1 : 0, c.data, leading(c));
    else
        cblas_dgemm(CblasRowMajor, turn_a, turn_b, m, n, k, 1, a.data, leading(a), b.data,
                    leading(b), accumulate ? 1 : 0, c.data, leading(c));
    rb_cpu_leave_blas(device);
    return RB_OK;
}

rb_status rb_cpu_naive(rb_device *device, rb_view c, rb_view a, rb_view b, bool accumulate,
                       rb_threads block) {
    (void)block;
#pragma omp parallel for collapse(2) num_threads(device->threads)
    for (int64_t row = 0; row < c.rows; row++)
        for (int64_t col = 0; col < c.cols; col++) {
            double sum = accumulate ? rb_view_get(c, row, col) : 0;
            for (int64_t at = 0; at < a.cols; at++)
                sum += rb_view_get(a, row, at) * rb_view_get(b, col, at);
            rb_view_set(c, row, col, sum);
        }
    return RB_OK;
}
