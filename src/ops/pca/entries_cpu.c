#include "ops/pca/entries.h"

#include "kernels/cpu/cpu.h"

/* With a constant `type`, the loop has no switch in it. */
RB_INLINE void standardise_as(rb_type type, const rb_standardise_call *call, int64_t row) {
    rb_stored_block from = call->z.from;
    from.is_packed = false;
    from.values.type = type;
    from.values.col_stride = 1;
    double *to = (double *)call->to.data + row * call->to.row_stride;
    const rb_standardising *features = call->z.features;
    if (from.has_feature_rows) {
        rb_standardising feature = features[row];
#pragma omp simd
        for (int64_t col = 0; col < from.values.cols; col++)
            to[col] = rb_standardised(rb_stored_entry(from, row, col), feature);
        return;
    }
#pragma omp simd
    for (int64_t col = 0; col < from.values.cols; col++)
        to[col] = rb_standardised(rb_stored_entry(from, row, col), features[col]);
}

/* A packed row is a variant, and so has only four values. They are looked up two at a time. */
static void standardise_calls(const rb_standardise_call *call, int64_t row) {
    rb_standardising variant = call->z.features[row];
    const double values[] = {[RB_CALL_ZERO] = rb_standardised(0, variant),
                             [RB_CALL_ONE] = rb_standardised(1, variant),
                             [RB_CALL_TWO] = rb_standardised(2, variant),
                             [RB_CALL_MISSING] = 0};
    rb_view from = call->z.from.values;
    const uint8_t *codes = (const uint8_t *)from.data + row * from.row_stride;
    double *to = (double *)call->to.data + row * call->to.row_stride;
    double pairs[16][2];
    for (int code = 0; code < 16; code++)
        pairs[code][0] = values[code & 3], pairs[code][1] = values[code >> 2];
    for (int64_t byte = 0; byte < from.cols / 4; byte++) {
        memcpy(to + 4 * byte, pairs[codes[byte] & 15], sizeof *pairs);
        memcpy(to + 4 * byte + 2, pairs[codes[byte] >> 4], sizeof *pairs);
    }
    for (int64_t col = rb_round_down(from.cols, 4); col < from.cols; col++)
        to[col] = rb_standardised(rb_stored_entry(call->z.from, row, col), variant);
}

RB_VECTORISED static void standardise_row(const rb_standardise_call *call, int64_t row) {
    rb_type type = call->z.from.values.type;
    if (call->z.from.is_packed)
        standardise_calls(call, row);
    else if (type == RB_F32)
        standardise_as(RB_F32, call, row);
    else if (type == RB_F64)
        standardise_as(RB_F64, call, row);
    else
        standardise_as(type, call, row);
}

rb_status rb_cpu_standardise(rb_device *device, const rb_standardise_call *call) {
#pragma omp parallel for num_threads(rb_cpu_threads_on(device, call->to))
    for (int64_t row = 0; row < call->to.rows; row++) standardise_row(call, row);
    return RB_OK;
}

static void sum_lane_of_row(const rb_lane_call *call, int64_t lane, int64_t row) {
    rb_lane_sums sums = {0};
    for (int64_t col = lane; col < call->from.values.cols; col += call->lanes)
        rb_lane_add(&sums, rb_stored_entry(call->from, row, col));
    call->sums[lane * call->from.values.rows + row] = sums;
}

/* All the features at once, in the order of the memory. */
static void sum_lane_of_rows(const rb_lane_call *call, int64_t lane) {
    rb_view values = call->from.values;
    rb_lane_sums *sums = memset(call->sums + lane * values.cols, 0, values.cols * sizeof *sums);
    for (int64_t row = lane; row < values.rows; row += call->lanes)
        for (int64_t col = 0; col < values.cols; col++)
            rb_lane_add(&sums[col], rb_stored_entry(call->from, row, col));
}

rb_status rb_cpu_sum_lanes(rb_device *device, const rb_lane_call *call) {
    bool by_rows = call->from.has_feature_rows;
    int64_t tasks = call->lanes * (by_rows ? call->from.values.rows : 1);
#pragma omp parallel for num_threads(rb_cpu_threads_on(device, call->from.values))
    for (int64_t task = 0; task < tasks; task++)
        if (by_rows)
            sum_lane_of_row(call, task % call->lanes, task / call->lanes);
        else
            sum_lane_of_rows(call, task);
    return RB_OK;
}
