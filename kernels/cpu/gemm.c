/* Floating-point products: OpenBLAS, and the obvious loop beside it. */
#include "kernels/cpu/cpu.h"

#include <cblas.h>
#include <omp.h>

const char *rb_cpu_library(void) {
    return openblas_get_config();
}

int blas_thread_shutdown_(void) __attribute__((weak)); /* what OpenBLAS calls before a fork */

void rb_cpu_end_idle_threads(void) {
    if (!blas_thread_shutdown_ || openblas_get_parallel() != OPENBLAS_THREAD) return;
    openblas_set_num_threads(1); /* first, since setting any count starts the threads again */
    blas_thread_shutdown_();
}

int rb_cpu_blas_threads(void) {
    return openblas_get_num_threads();
}

void rb_cpu_set_blas_threads(int threads) {
    /* Only a change may wake the threads that rb_cpu_end_idle_threads ended. */
    if (openblas_get_num_threads() != threads) openblas_set_num_threads(threads);
}

void rb_cpu_use_blas_threads(int threads) {
    /* OpenBLAS's OpenMP build deadlocks if it gets fewer threads than it asks for. */
    threads = omp_get_max_active_levels() > 0 ? (int)rb_min(threads, omp_get_thread_limit()) : 1;
    omp_set_dynamic(false);
    omp_set_num_threads(threads);
    rb_cpu_set_blas_threads(threads);
}

static int leading(rb_view view) {
    return (int)(rb_view_is_row_major(view) ? view.row_stride : view.col_stride);
}

rb_status rb_cpu_gemm(rb_device *device, rb_view c, rb_view a, rb_view b, bool accumulate) {
    enum CBLAS_TRANSPOSE turn_a = rb_view_is_row_major(a) ? CblasNoTrans : CblasTrans;
    enum CBLAS_TRANSPOSE turn_b = rb_view_is_row_major(b) ? CblasTrans : CblasNoTrans;
    int m = (int)c.rows, n = (int)c.cols, k = (int)a.cols;
    rb_cpu_use_blas_threads(device->threads);
    if (c.type == RB_F32)
        cblas_sgemm(CblasRowMajor, turn_a, turn_b, m, n, k, 1, a.data, leading(a), b.data,
                    leading(b), accumulate ? 1 : 0, c.data, leading(c));
    else
        cblas_dgemm(CblasRowMajor, turn_a, turn_b, m, n, k, 1, a.data, leading(a), b.data,
                    leading(b), accumulate ? 1 : 0, c.data, leading(c));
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
