/* What the filter does before and between sifting, with a warp for each row. */
#include "kernels/cuda/warp.cuh"

#include <cuda_fp16.h>

static __global__ void round_rows(const __grid_constant__ rb_filter filter, bool of_b) {
    const rb_filter_side &side = of_b ? filter.b : filter.a;
    int64_t place = warp_number(), source;
    if (place >= side.rough.rows) return;
    double gain = rb_filter_enter_row(&filter, of_b, place, &source);
    if (filter.code.kind) return;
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

/* Numbers that are in the order of the floats, and back again. */
static __device__ int ordered(int bits) {
    return bits < 0 ? bits ^ INT32_MAX : bits;
}

/* The `rank`th largest, by bisection between the least and the largest. Both ends move on to
 * entries that are there, so ties and gaps cost no passes. A lane reads only what it has written.
 */
static __device__ int select_largest(const int *list, int count, int rank, int low, int high) {
    while (low < high) {
        int middle = ((int64_t)low + high + 1) >> 1, reaching = 0, above = high, below = low;
        for (int at = lane_number(); at < count; at += LANES) {
            int entry = list[at];
            reaching += entry >= middle;
            above = entry >= middle ? min(above, entry) : above;
            below = entry >= middle ? below : max(below, entry);
        }
        reaching = warp_sum(reaching);
        if (reaching >= rank) low = warp_min(above);
        if (reaching <= rank) high = reaching == rank ? low : warp_max(below);
    }
    return low;
}

struct survivor {
    int32_t place;
    float score;
};

static __global__ void prune(const __grid_constant__ rb_filter filter) {
    int64_t row = warp_number();
    if (row >= rb_filter_rows(&filter)) return;
    int64_t count = filter.counts[row], start = rb_view_at(filter.values, row, 0);
    if (count < rb_filter_keeps(&filter) || count > filter.values.cols) return;
    int *least_scores = (int *)rb_filter_spare_line(&filter, row), low = INT32_MAX,
        high = INT32_MIN;
    for (int at = lane_number(); at < count; at += LANES) {
        int own = least_scores[at] =
            ordered(__float_as_int(rb_filter_least_score(&filter, start + at)));
        low = min(low, own), high = max(high, own);
    }
    float least = __int_as_float(ordered(select_largest(
        least_scores, count, rb_filter_keeps(&filter), warp_min(low), warp_max(high))));
    float threshold =
        fmaxf(filter.a.levels[row], rb_threshold_for_survivor(least, filter.a.margins[row]));
    int32_t *places = filter.columns + start;
    float *scores = filter.scores + start;
    count = compact(
        count,
        [=](int64_t at) {
            return survivor{places[at], scores[at]};
        },
        [=](survivor entry) { return entry.score >= threshold; },
        [=](int64_t at, survivor entry) { places[at] = entry.place, scores[at] = entry.score; });
    if (lane_number() == 0) filter.counts[row] = count, filter.a.levels[row] = threshold;
}

rb_status rb_cuda_load_survivors(rb_context *ctx) {
    return load(ctx, round_rows, prune);
}

rb_status rb_cuda_round_rows(rb_device *device, const rb_filter *filter, bool of_b) {
    unsigned blocks = blocks_for_warps((of_b ? filter->b : filter->a).rough.rows);
    round_rows<<<blocks, LINE_THREADS, 0, rb_cuda_compute_stream(device)>>>(*filter, of_b);
    return RB_CUDA_LAUNCHED(device->ctx, "round_rows");
}

rb_status rb_cuda_prune(rb_device *device, const rb_filter *filter) {
    unsigned blocks = blocks_for_warps(rb_filter_rows(filter));
    prune<<<blocks, LINE_THREADS, 0, rb_cuda_compute_stream(device)>>>(*filter);
    return RB_CUDA_LAUNCHED(device->ctx, "prune");
}
