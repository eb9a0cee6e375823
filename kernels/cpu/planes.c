/* The steps before and after the products of planes, in plain loops. */
#include "kernels/cpu/cpu.h"

rb_status rb_cpu_find_ranges(rb_device *device, const rb_factor *factor, rb_row_range *ranges) {
#pragma omp parallel for num_threads(rb_cpu_threads_on(device, factor->view))
    for (int64_t row = 0; row < factor->view.rows; row++) {
        rb_row_range range = rb_empty_range();
        for (int64_t col = 0; col < factor->view.cols; col++)
            rb_range_add(&range, rb_factor_get(factor, row, col));
        ranges[row] = range;
    }
    return RB_OK;
}

RB_VECTORISED static void cut_row(const rb_cutting *call, int64_t row) {
    int64_t stride = call->planes.rows / call->count * call->planes.row_stride;
    for (int64_t col = 0; col < call->planes.cols; col++) {
        bool is_padding = row >= call->from.view.rows || col >= call->from.view.cols;
        double whole =
            is_padding ? 0 : rint(rb_factor_get(&call->from, row, col) * call->scales[row]);
        uint8_t *out = (uint8_t *)call->planes.data + rb_view_at(call->planes, row, col);
        for (int plane = 0; plane < call->count; plane++)
            out[plane * stride] = call->moduli.count
                                      ? rb_residue(rb_halves_of(whole), &call->moduli.each[plane])
                                      : rb_signed_digits((int64_t)whole) >> 8 * plane;
    }
}

rb_status rb_cpu_cut(rb_device *device, const rb_cutting *call) {
#pragma omp parallel for num_threads(rb_cpu_threads_on(device, call->planes))
    for (int64_t row = 0; row < call->planes.rows / call->count; row++) cut_row(call, row);
    return RB_OK;
}

RB_VECTORISED static void rebuild_row(const rb_rebuilding *call, int64_t row) {
    int64_t stride = call->sums.rows / call->count * call->sums.row_stride;
    for (int64_t col = 0; col < call->c.cols; col++) {
        const int32_t *sums = (const int32_t *)call->sums.data + rb_view_at(call->sums, row, col);
        double limbs[RB_WIDE_LIMBS] = {0};
        for (int plane = 0; plane < call->moduli.count; plane++)
            rb_add_remainder(limbs, sums[plane * stride], &call->moduli.each[plane]);
        rb_store_rebuilt(call, row, col,
                         call->moduli.count ? rb_remainders_value(limbs, &call->moduli)
                                            : rb_join_digits(sums, stride, call->count));
    }
}

rb_status rb_cpu_rebuild(rb_device *device, const rb_rebuilding *call) {
#pragma omp parallel for num_threads(rb_cpu_threads_on(device, call->sums))
    for (int64_t row = 0; row < call->c.rows; row++) rebuild_row(call, row);
    return RB_OK;
}
