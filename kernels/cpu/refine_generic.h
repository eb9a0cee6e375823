/* Recomputes the filter's survivors. A C file defines `real` and RB_NAMED(), and includes this. */
#include "kernels/cpu/cpu.h"
#include "kernels/survivor.h"

/* This many survivors are summed in one loop, to hide the latency of the additions. */
enum { SIDE_BY_SIDE = 8 };

RB_INLINE void refine_some(const rb_filter *filter, bool sums_differences, int64_t row,
                           rb_span survivors) {
    rb_view a = filter->a.exact, b = filter->b.exact;
    const int32_t *places = filter->columns + rb_view_at(filter->values, row, survivors.first);
    const real *own = (const real *)a.data + row * a.row_stride, *others[SIDE_BY_SIDE];
    int64_t cols[SIDE_BY_SIDE];
    real sums[SIDE_BY_SIDE] = {0};
    for (int lane = 0; lane < SIDE_BY_SIDE; lane++) {
        cols[lane] = rb_filter_column(filter, places[lane < survivors.count ? lane : 0]);
        others[lane] = (const real *)b.data + cols[lane] * b.row_stride;
    }
    for (int64_t at = 0; at < a.cols; at++)
#pragma GCC unroll 8
        for (int lane = 0; lane < SIDE_BY_SIDE; lane++)
            sums[lane] = rb_survivor_step(sums_differences, sums[lane], own[at], others[lane][at]);
    for (int lane = 0; lane < SIDE_BY_SIDE && lane < survivors.count; lane++)
        rb_survivor_finish(filter, row, survivors.first + lane, cols[lane], sums[lane]);
}

RB_INLINE void refine_angle(const rb_filter *filter, int64_t row, int64_t at) {
    rb_view a = filter->a.stored, b = filter->b.stored;
    int32_t *place = &filter->columns[rb_view_at(filter->values, row, at)];
    *place = (int32_t)rb_filter_column(filter, *place);
    rb_byte_sums sums;
    if (a.col_stride == 1 && b.col_stride == 1) { /* as constants, they let the loop vectorise */
        a.col_stride = b.col_stride = 1;
        sums = rb_sum_bytes(a, row, b, *place, 0, 1);
    } else {
        sums = rb_sum_bytes(a, row, b, *place, 0, 1);
    }
    rb_view_set(filter->values, row, at, rb_angle_of_sums(filter->margin.metric, a.cols, sums));
}

RB_VECTORISED static void refine_row(const rb_filter *filter, int64_t row) {
    int64_t count = filter->counts[row] <= filter->values.cols ? filter->counts[row] : 0;
    if (filter->margin.has_exact_angles) {
        for (int64_t at = 0; at < count; at++) refine_angle(filter, row, at);
        return;
    }
    for (int64_t first = 0; first < count; first += SIDE_BY_SIDE) {
        rb_span survivors = {first, rb_min(SIDE_BY_SIDE, count - first)};
        if (rb_survivor_sums_differences(filter))
            refine_some(filter, true, row, survivors);
        else
            refine_some(filter, false, row, survivors);
    }
}

void RB_NAMED(rb_cpu_refine)(const rb_filter *filter, int threads) {
#pragma omp parallel for schedule(dynamic, 16) num_threads(threads)
    for (int64_t row = 0; row < rb_filter_rows(filter); row++) refine_row(filter, row);
}
