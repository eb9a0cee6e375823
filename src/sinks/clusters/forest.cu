#include "kernels/cuda/warp.cuh"

#include "sinks/clusters/forest.h"

/* A warp walks a line. */
template <typename real>
static __global__ void link_pairs(int64_t *forest,
                                  const __grid_constant__ rb_candidates candidates) {
    int64_t line = warp_number();
    if (line >= candidates.values.rows) return;
    const rb_selection &selection = candidates.selection;
    rb_candidate_line own = rb_candidate_line_at(&candidates, line);
    int64_t ancestor = own.row;
    auto add = [&](int64_t at, double key) {
        if (!(key <= selection.limit)) return;
        int64_t col = rb_candidate_col(&candidates, line, at);
        if (rb_selection_admits(&selection, own.row, col))
            ancestor = rb_link(forest, ancestor, col);
    };
    for (int64_t first = 0; first < own.count; first += STRETCH)
        scan_stretch<real>((const real *)own.values, first, own.count, selection.sign,
                           selection.limit, add);
}

/* A thread for each row of the block, and then for each column. */
static __global__ void compare_roots(int64_t *forest, rb_block block, int64_t *differ) {
    int64_t at = thread_number(), rows = block.rows.count;
    if (at >= rows + block.cols.count) return;
    int64_t row = at < rows ? block.rows.first + at : block.cols.first + at - rows;
    if (rb_root_of(forest, row) != rb_root_of(forest, block.rows.first)) *differ = 1;
}

rb_status rb_cuda_load_forest(rb_context *ctx) {
    return load(ctx, link_pairs<float>, link_pairs<double>, compare_roots);
}

rb_status rb_cuda_link(rb_device *device, int64_t *forest, const rb_candidates *candidates) {
    auto kernel = candidates->values.type == RB_F32 ? link_pairs<float> : link_pairs<double>;
    unsigned blocks = blocks_for_warps(candidates->values.rows);
    kernel<<<blocks, LINE_THREADS, 0, rb_cuda_compute_stream(device)>>>(forest, *candidates);
    return RB_CUDA_LAUNCHED(device->ctx, "link_pairs");
}

rb_status rb_cuda_spans_trees(rb_device *device, int64_t *forest, rb_block block, int64_t *flag,
                              bool *spans) {
    cudaStream_t stream = rb_cuda_compute_stream(device);
    int64_t differ;
    RB_CUDA_TRY(device->ctx, cudaMemsetAsync(flag, 0, sizeof *flag, stream));
    compare_roots<<<blocks_for(block.rows.count + block.cols.count), LINE_THREADS, 0, stream>>>(
        forest, block, flag);
    RB_TRY(RB_CUDA_LAUNCHED(device->ctx, "compare_roots"));
    RB_TRY(device->backend->copy(device, RB_STREAM_COMPUTE, rb_view_dense(&differ, RB_I64, 1, 1),
                                 rb_view_dense(flag, RB_I64, 1, 1)));
    *spans = differ;
    return RB_OK;
}
