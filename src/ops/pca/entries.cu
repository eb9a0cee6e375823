#include "kernels/cuda/launch.cuh"

#include "ops/pca/entries.h"

/* Where the type is a constant, a thread's loads need not wait for each other. */
template <typename Work> static __device__ void knowing_type(rb_stored_block block, Work work) {
    auto as = [&](rb_type type) {
        block.values.type = type;
        work(block);
    };
    if (!block.is_packed && block.values.type == RB_F32)
        as(RB_F32);
    else if (!block.is_packed && block.values.type == RB_F64)
        as(RB_F64);
    else
        work(block);
}

static __global__ void standardise(const __grid_constant__ rb_standardise_call call,
                                   cover patches) {
    int64_t top = patches.top() + threadIdx.y, col = patches.left() + threadIdx.x;
    if (col >= call.to.cols) return;
    knowing_type(call.z.from, [&](rb_stored_block from) {
        double entries[PATCH_STEPS];
#pragma unroll
        for (int step = 0; step < PATCH_STEPS; step++) {
            int64_t row = rb_min(top + step * PATCH_WARPS, call.to.rows - 1);
            entries[step] = rb_standardised(rb_stored_entry(from, row, col),
                                            call.z.features[from.has_feature_rows ? row : col]);
        }
#pragma unroll
        for (int step = 0; step < PATCH_STEPS; step++)
            if (int64_t row = top + step * PATCH_WARPS; row < call.to.rows)
                ((double *)call.to.data)[rb_view_at(call.to, row, col)] = entries[step];
    });
}

/* Neighbouring threads read neighbouring entries. */
static __global__ void sum_lanes(const __grid_constant__ rb_lane_call call) {
    constexpr int LOADS = 8;
    int64_t thread = thread_number(), features = rb_feature_count(call.from);
    if (thread >= call.lanes * features) return;
    int64_t lane = call.from.has_feature_rows ? thread % call.lanes : thread / features;
    int64_t feature = call.from.has_feature_rows ? thread / call.lanes : thread % features;
    rb_lane_sums sums = {};
    knowing_type(call.from, [&](rb_stored_block from) {
        int64_t last = rb_sample_count(from) - 1;
        for (int64_t first = lane; first <= last; first += LOADS * call.lanes) {
            double entries[LOADS];
#pragma unroll
            for (int at = 0; at < LOADS; at++) {
                int64_t sample = rb_min(first + at * call.lanes, last);
                entries[at] = rb_stored_entry(from, from.has_feature_rows ? feature : sample,
                                              from.has_feature_rows ? sample : feature);
            }
#pragma unroll
            for (int at = 0; at < LOADS; at++)
                if (first + at * call.lanes <= last) rb_lane_add(&sums, entries[at]);
        }
    });
    call.sums[lane * features + feature] = sums;
}

rb_status rb_cuda_load_pca(rb_context *ctx) {
    return load(ctx, standardise, sum_lanes);
}

rb_status rb_cuda_standardise(rb_device *device, const rb_standardise_call *call) {
    cover patches = patches_of(call->to);
    standardise<<<patches.blocks, patch_threads(), 0, rb_cuda_compute_stream(device)>>>(*call,
                                                                                        patches);
    return RB_CUDA_LAUNCHED(device->ctx, "standardise");
}

rb_status rb_cuda_sum_lanes(rb_device *device, const rb_lane_call *call) {
    unsigned blocks = blocks_for(call->lanes * rb_feature_count(call->from));
    sum_lanes<<<blocks, LINE_THREADS, 0, rb_cuda_compute_stream(device)>>>(*call);
    return RB_CUDA_LAUNCHED(device->ctx, "sum_lanes");
}
