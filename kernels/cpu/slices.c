/* The steps before and after the products of slices, in plain loops. */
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

RB_VECTORISED static void slice_row(const rb_slice_call *call, int64_t row) {
    int64_t stride = call->slices.rows / call->count * call->slices.row_stride;
    for (int64_t col = 0; col < call->slices.cols; col++) {
        bool is_padding = row >= call->from.view.rows || col >= call->from.view.cols;
        double whole =
            is_padding ? 0 : rint(rb_factor_get(&call->from, row, col) * call->scales[row]);
        uint8_t *out = (uint8_t *)call->slices.data + rb_view_at(call->slices, row, col);
        for (int slice = 0; slice < call->count; slice++)
            out[slice * stride] = call->moduli.count
                                      ? rb_residue(rb_halves_of(whole), &call->moduli.each[slice])
                                      : rb_signed_digits((int64_t)whole) >> 8 * slice;
    }
}

rb_status rb_cpu_make_slices(rb_device *device, const rb_slice_call *call) {
#pragma omp parallel for num_threads(rb_cpu_threads_on(device, call->slices))
    for (int64_t row = 0; row < call->slices.rows / call->count; row++) slice_row(call, row);
    return RB_OK;
}

RB_VECTORISED static void rebuild_row(const rb_rebuilding *call, int64_t row) {
    int64_t stride = call->sums.rows / call->count * call->sums.row_stride;
    for (int64_t col = 0; col < call->c.cols; col++) {
        const int32_t *sums = (const int32_t *)call->sums.data + rb_view_at(call->sums, row, col);
        double limbs[RB_WIDE_LIMBS] = {0};
        for (int slice = 0; slice < call->moduli.count; slice++)
            rb_add_remainder(limbs, sums[slice * stride], &call->moduli.each[slice]);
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
