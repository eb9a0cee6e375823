/* Passes along each row of an operand. A thread has a row to itself, since the order counts. */
#include "kernels/cuda/warp.cuh"

/* Small blocks spread a few thousand rows over all the multiprocessors. */
constexpr int ROW_THREADS = 32;

static __global__ void find_stats(rb_stats_pass pass) {
    int64_t row = thread_number();
    if (row >= pass.panel.rows) return;
    rb_invalid_kind kind = rb_stats_add_row(&pass, row);
    if (kind != RB_INVALID_KINDS) count_invalid(pass.tally, kind, pass.first_row + row);
}

/* These sums are exact, so a warp can share a row. */
static __global__ void find_moments(rb_stats_pass pass) {
    int64_t row = warp_number(), sum = 0, squares = 0;
    if (row >= pass.panel.rows) return;
#pragma unroll 16
    for (int col = lane_number(); col < pass.panel.cols; col += LANES) {
        int entry = rb_byte_at(pass.panel, row, col);
        sum += entry, squares += entry * entry;
    }
    for (int step = 1; step < LANES; step *= 2) {
        sum += __shfl_xor_sync(ALL_LANES, sum, step);
        squares += __shfl_xor_sync(ALL_LANES, squares, step);
    }
    if (lane_number() > 0) return;
    rb_invalid_kind kind = rb_stats_add_moments(&pass, row, {(double)sum, (double)squares});
    if (kind != RB_INVALID_KINDS) count_invalid(pass.tally, kind, pass.first_row + row);
}

static __global__ void finish_angles(cover patches, const __grid_constant__ rb_direct call) {
    const rb_formula &formula = call.formula;
    int64_t col = patches.left() + threadIdx.x;
    for (int64_t row = patches.top() + threadIdx.y; row < patches.top() + PATCH;
         row += PATCH_WARPS) {
        if (!holds(call.c, row, col) || (call.lower_only && col > row)) continue;
        double &entry = ((double *)call.c.data)[rb_view_at(call.c, row, col)];
        entry = rb_exact_angle(formula.metric, formula.depth, entry,
                               rb_moments_of(&formula.a_stats[row]),
                               rb_moments_of(&formula.b_stats[col]));
    }
}

template <typename real>
static __global__ void add_squares(rb_view rows, const void *centre, rb_row_stats *stats,
                                   bool first) {
    int64_t row = thread_number();
    if (row >= rows.rows) return;
    real sum = first ? 0 : stats[row].squares;
#pragma unroll 16
    for (int64_t col = 0; col < rows.cols; col++) {
        real entry = ((const real *)rows.data)[rb_view_at(rows, row, col)];
        if (centre) entry -= ((const real *)centre)[col];
        sum = fma(entry, entry, sum);
    }
    stats[row].squares = sum;
}

static __global__ void pack_words(rb_view to, rb_view rows, bool is_split) {
    int64_t word = thread_number() / to.cols, row = thread_number() % to.cols;
    if (word < to.rows)
        ((uint64_t *)to.data)[rb_view_at(to, word, row)] =
            row < rows.rows ? rb_row_word(rows, row, word, is_split) : 0;
}

static __global__ void gather(rb_view to, rb_view from, const int32_t *rows) {
    int64_t row = thread_number() / to.cols, col = thread_number() % to.cols;
    int64_t size = rb_type_size(to.type);
    if (row < to.rows)
        memcpy((char *)to.data + rb_view_at(to, row, col) * size,
               (const char *)from.data + rb_view_at(from, rows[row], col) * size, size);
}

rb_status rb_cuda_load_rows(rb_context *ctx) {
    return load(ctx, find_stats, find_moments, finish_angles, add_squares<float>,
                add_squares<double>, pack_words, gather);
}

rb_status rb_cuda_find_row_stats(rb_device *device, const rb_stats_pass *pass) {
    unsigned blocks = rb_ceil_div(pass->panel.rows, ROW_THREADS);
    cudaStream_t stream = rb_cuda_compute_stream(device);
    if (pass->sums_moments)
        find_moments<<<blocks_for_warps(pass->panel.rows), LINE_THREADS, 0, stream>>>(*pass);
    else
        find_stats<<<blocks, ROW_THREADS, 0, stream>>>(*pass);
    return RB_CUDA_LAUNCHED(device->ctx, "find_stats");
}

rb_status rb_cuda_finish_angles(rb_device *device, const rb_direct *call) {
    cover patches = patches_of(call->c);
    finish_angles<<<patches.blocks, patch_threads(), 0, rb_cuda_compute_stream(device)>>>(patches,
                                                                                          *call);
    return RB_CUDA_LAUNCHED(device->ctx, "finish_angles");
}

rb_status rb_cuda_add_squares(rb_device *device, rb_view rows, const void *centre,
                              rb_row_stats *stats, bool first) {
    auto kernel = rows.type == RB_F32 ? add_squares<float> : add_squares<double>;
    unsigned blocks = rb_ceil_div(rows.rows, ROW_THREADS);
    kernel<<<blocks, ROW_THREADS, 0, rb_cuda_compute_stream(device)>>>(rows, centre, stats, first);
    return RB_CUDA_LAUNCHED(device->ctx, "add_squares");
}

rb_status rb_cuda_pack_words(rb_device *device, rb_view to, rb_view rows, bool is_split) {
    pack_words<<<blocks_for(to.rows * to.cols), LINE_THREADS, 0, rb_cuda_compute_stream(device)>>>(
        to, rows, is_split);
    return RB_CUDA_LAUNCHED(device->ctx, "pack_words");
}

rb_status rb_cuda_gather(rb_device *device, rb_view to, rb_view from, const int32_t *rows) {
    gather<<<blocks_for(to.rows * to.cols), LINE_THREADS, 0, rb_cuda_compute_stream(device)>>>(
        to, from, rows);
    return RB_CUDA_LAUNCHED(device->ctx, "gather");
}
