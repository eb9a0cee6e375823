/* A warp walks a line, and the warps of a block count into one histogram in shared memory. */
#include "kernels/cuda/warp.cuh"

#include "sinks/bins/counting.h"

constexpr int THREADS = 256;

/* Calls count(bin) for each value of the line that `admits(at)` and that lies in a bin. */
template <typename real, typename Admits, typename Count>
static __device__ void walk(const rb_histograms &all, rb_candidate_line own, Admits admits,
                            Count count) {
    const real *edges = (const real *)all.edges, *values = (const real *)own.values;
    const real first_edge = edges[0], end = edges[all.bins], scale = all.bins / (end - first_edge);
    const int length = own.count;
    for (int first = lane_number(); first < length; first += STRETCH) {
        real loaded[STRETCH_LOADS];
#pragma unroll
        for (int load = 0; load < STRETCH_LOADS; load++)
            loaded[load] =
                first + load * LANES < length ? __ldcs(&values[first + load * LANES]) : NAN;
#pragma unroll
        for (int load = 0; load < STRETCH_LOADS; load++)
            if (loaded[load] >= first_edge && loaded[load] < end && admits(first + load * LANES))
                count(rb_bin_of(edges, all.bins, first_edge, scale, loaded[load]));
    }
}

template <typename real>
static __device__ void count_line(const rb_histograms &all, const rb_candidates &candidates,
                                  int64_t line, unsigned *private_counts) {
    rb_candidate_line own = rb_candidate_line_at(&candidates, line);
    auto counts = (unsigned long long *)rb_histogram_of_row(&all, own.row);
    bool is_private = private_counts && counts == (void *)all.counts;
    auto admits = [&](int at) {
        return rb_selection_admits(&candidates.selection, own.row,
                                   rb_candidate_col(&candidates, line, at));
    };
    bool admits_all = !candidates.selection.has_groups &&
                      (!candidates.selection.one_operand || candidates.block.cols.first > own.row);
    auto count_privately = [=](int bin) { atomicAdd(&private_counts[bin], 1); };
    if (is_private && admits_all)
        walk<real>(
            all, own, [](int) { return true; }, count_privately);
    else if (is_private)
        walk<real>(all, own, admits, count_privately);
    else
        walk<real>(all, own, admits, [=](int bin) { atomicAdd(&counts[bin], 1); });
}

template <typename real>
static __global__ void __launch_bounds__(THREADS)
    count_bins(const __grid_constant__ rb_histograms all,
               const __grid_constant__ rb_candidates candidates, int private_bins) {
    extern __shared__ unsigned counts[];
    for (int bin = threadIdx.x; bin < private_bins; bin += THREADS) counts[bin] = 0;
    __syncthreads();
    if (warp_number() < candidates.values.rows)
        count_line<real>(all, candidates, warp_number(), private_bins ? counts : nullptr);
    __syncthreads();
    for (int bin = threadIdx.x; bin < private_bins; bin += THREADS)
        if (counts[bin]) atomicAdd((unsigned long long *)&all.counts[bin], counts[bin]);
}

rb_status rb_cuda_load_bins(rb_context *ctx) {
    return load(ctx, count_bins<float>, count_bins<double>);
}

rb_status rb_cuda_count_bins(rb_device *device, const rb_histograms *all,
                             const rb_candidates *candidates) {
    auto kernel = candidates->values.type == RB_F32 ? count_bins<float> : count_bins<double>;
    int private_bins = all->bins <= RB_PRIVATE_BINS ? all->bins : 0;
    unsigned blocks = rb_max(1, rb_ceil_div(candidates->values.rows, THREADS / LANES));
    kernel<<<blocks, THREADS, private_bins * sizeof(unsigned), rb_cuda_compute_stream(device)>>>(
        *all, *candidates, private_bins);
    return RB_CUDA_LAUNCHED(device->ctx, "count_bins");
}
