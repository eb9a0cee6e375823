/* What the filter does before and after sifting, with a warp for each row. */
#include "kernels/cuda/warp.cuh"

#include "kernels/survivor.h"

#include <cuda_fp16.h>

static __global__ void round_rows(const __grid_constant__ rb_filter filter, bool of_b) {
    const rb_filter_side &side = of_b ? filter.b : filter.a;
    int64_t place = warp_number(), source;
    if (place >= side.rough.rows) return;
    double gain = rb_filter_enter_row(&filter, of_b, place, &source);
    int parts = filter.margin.parts;
    for (int slot = lane_number(); slot < side.rough.cols; slot += LANES) {
        int col = parts == 1 ? slot : slot / parts;
        bool is_zero = gain == 0 || col >= side.exact.cols;
        double entry = is_zero ? 0 : gain * rb_filter_entry(&filter, &side, source, col);
        bool is_low = slot - col * parts == (of_b ? 1 : 2);
        if (is_low) entry -= __half2float(__double2half(entry));
        int64_t at = rb_view_at(side.rough, place, slot);
        if (side.rough.type == RB_F16)
            ((half *)side.rough.data)[at] = __double2half(entry);
        else
            ((uint8_t *)side.rough.data)[at] = (int)entry;
    }
}

struct survivor {
    int32_t place;
    float score, least_score;
};

static __global__ void prune(rb_filter filter) {
    int64_t row = warp_number();
    if (row >= filter.block.rows.count) return;
    int64_t count = filter.counts[row], start = rb_view_at(filter.values, row, 0);
    if (count < rb_filter_keeps(&filter) || count > filter.values.cols) return;
    int32_t *places = filter.columns + start;
    float *scores = filter.scores + start, *least_scores = filter.least_scores + start;

    float least = select_entry(least_scores, count, rb_filter_keeps(&filter),
                               [](float a, float b) { return a > b; });
    float threshold =
        fmaxf(filter.a.levels[row], rb_threshold_for_survivor(least, filter.a.margins[row]));
    count = compact(
        count,
        [=](int64_t at) {
            return survivor{places[at], scores[at], least_scores[at]};
        },
        [=](survivor entry) { return entry.score >= threshold; },
        [=](int64_t at, survivor entry) {
            places[at] = entry.place, scores[at] = entry.score,
            least_scores[at] = entry.least_score;
        });
    if (lane_number() == 0) filter.counts[row] = count, filter.a.levels[row] = threshold;
}

/* A lane walks a survivor's row alone, since the order of the sum counts. */
template <bool SUMS_DIFFERENCES, typename real>
static __device__ real sum_pair(const rb_view &a, int64_t row, const rb_view &b, int64_t col) {
    auto own = (const pack<real> *)((const real *)a.data + row * a.row_stride);
    auto other = (const pack<real> *)((const real *)b.data + col * b.row_stride);
    real sum = 0;
#pragma unroll 8
    for (int at = 0; at < a.cols / pack<real>::WIDTH; at++) {
        pack<real> x = own[at], y = other[at];
#pragma unroll
        for (int entry = 0; entry < pack<real>::WIDTH; entry++)
            sum = rb_survivor_step(SUMS_DIFFERENCES, sum, x.at[entry], y.at[entry]);
    }
    return sum;
}

template <typename real> static __global__ void refine(const __grid_constant__ rb_filter filter) {
    int64_t row = warp_number();
    if (row >= filter.block.rows.count) return;
    int count = filter.counts[row] <= filter.values.cols ? filter.counts[row] : 0;
    int32_t *places = filter.columns + rb_view_at(filter.values, row, 0);
    if (filter.selection.top == 0)
        sort_entries(
            places, count, lane_number(), LANES, [](int32_t a, int32_t b) { return a < b; },
            [] { __syncwarp(); });
    for (int at = lane_number(); at < count; at += LANES) {
        int64_t col = rb_filter_column(&filter, places[at]);
        real sum = rb_survivor_sums_differences(&filter)
                       ? sum_pair<true, real>(filter.a.exact, row, filter.b.exact, col)
                       : sum_pair<false, real>(filter.a.exact, row, filter.b.exact, col);
        rb_survivor_finish(&filter, row, at, col, sum);
    }
}

rb_status rb_cuda_load_survivors(rb_context *ctx) {
    return load(ctx, round_rows, prune, refine<float>, refine<double>);
}

rb_status rb_cuda_round_rows(rb_device *device, const rb_filter *filter, bool of_b) {
    unsigned blocks = blocks_for_warps((of_b ? filter->b : filter->a).rough.rows);
    round_rows<<<blocks, LINE_THREADS, 0, rb_cuda_compute_stream(device)>>>(*filter, of_b);
    return RB_CUDA_LAUNCHED(device->ctx, "round_rows");
}

rb_status rb_cuda_prune(rb_device *device, const rb_filter *filter) {
    unsigned blocks = blocks_for_warps(filter->block.rows.count);
    prune<<<blocks, LINE_THREADS, 0, rb_cuda_compute_stream(device)>>>(*filter);
    return RB_CUDA_LAUNCHED(device->ctx, "prune");
}

rb_status rb_cuda_refine(rb_device *device, const rb_filter *filter) {
    auto kernel = filter->a.exact.type == RB_F32 ? refine<float> : refine<double>;
    unsigned blocks = blocks_for_warps(filter->block.rows.count);
    kernel<<<blocks, LINE_THREADS, 0, rb_cuda_compute_stream(device)>>>(*filter);
    return RB_CUDA_LAUNCHED(device->ctx, "refine");
}
