/* The int8 method in plain loops, so that its arithmetic can be tested without a GPU. */
#include "kernels/cpu/cpu.h"

#include "kernels/digits.h"

rb_status rb_cpu_int8_range(rb_device *device, rb_view from, int *largest) {
    if (!rb_view_is_row_major(from)) from = rb_view_transposed(from);
    int most = 0;
#pragma omp parallel for reduction(max : most) num_threads(rb_cpu_threads_on(device, from))
    for (int64_t row = 0; row < from.rows; row++)
        for (int64_t col = 0; col < from.cols; col++)
            most = (int)rb_max(most, rb_int8_magnitude(rb_view_get(from, row, col)));
    *largest = most;
    return RB_OK;
}

rb_status rb_cpu_make_digits(rb_device *device, rb_view digits, rb_view x, const int64_t *weights,
                             bool by_call) {
    int8_t *out = digits.data;
#pragma omp parallel for num_threads(rb_cpu_threads_on(device, digits))
    for (int64_t row = 0; row < x.rows; row++)
        for (int64_t col = 0; col < x.cols; col++) {
            int8_t factor = ((const int8_t *)x.data)[rb_view_at(x, row, col)];
            uint64_t bytes = rb_signed_digits(by_call ? RB_VALUE_OF_CALL(weights + 3 * col, factor)
                                                      : factor * weights[col]);
            for (int64_t stacked = row; stacked < digits.rows; stacked += x.rows, bytes >>= 8)
                out[rb_view_at(digits, stacked, col)] = (int8_t)bytes;
        }
    return RB_OK;
}

RB_VECTORISED static void multiply_row(int32_t *sums, const int8_t *a, rb_view b) {
    for (int64_t col = 0; col < b.rows; col++) {
        const int8_t *other = (const int8_t *)b.data + col * b.row_stride;
        int32_t sum = 0;
        for (int64_t at = 0; at < b.cols; at++) sum += a[at] * other[at];
        sums[col] = sum;
    }
}

rb_status rb_cpu_gemm_int8(rb_device *device, rb_view sums, rb_view a, rb_view b) {
#pragma omp parallel for num_threads(device->threads)
    for (int64_t row = 0; row < a.rows; row++)
        multiply_row((int32_t *)sums.data + row * sums.row_stride,
                     (const int8_t *)a.data + row * a.row_stride, b);
    return RB_OK;
}

rb_status rb_cpu_combine(rb_device *device, rb_view c, rb_view sums, int digits, double unit,
                         bool accumulate) {
    int64_t stride = sums.rows / digits * sums.row_stride;
#pragma omp parallel for num_threads(rb_cpu_threads_on(device, c))
    for (int64_t row = 0; row < c.rows; row++)
        for (int64_t col = 0; col < c.cols; col++) {
            const int32_t *lowest = (const int32_t *)sums.data + rb_view_at(sums, row, col);
            double before = accumulate ? rb_view_get(c, row, col) : 0;
            rb_view_set(c, row, col, rb_join_digits(lowest, stride, digits) * unit + before);
        }
    return RB_OK;
}
