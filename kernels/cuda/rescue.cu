/* Mends Euclidean distances whose sums overflowed or underflowed; rescue.h explains how. */
#include "kernels/cuda/launch.cuh"

#include "kernels/rescue.h"

constexpr int SIDE = RB_CUDA_TILE_SIDE;

/* A block marks 32 rows, which are columns of the packed operand. */
template <typename real>
static __global__ void mark_rows(rb_view packed, int64_t rows, uint8_t *marks) {
    __shared__ int found[PATCH_WARPS][PATCH];
    int64_t row = (int64_t)blockIdx.x * PATCH + threadIdx.x;
    int mark = 0;
#pragma unroll 8
    for (int64_t at = threadIdx.y; at < packed.rows; at += PATCH_WARPS)
        mark |= rb_mark_entry(((const real *)packed.data)[rb_view_at(packed, at, row)]);
    found[threadIdx.y][threadIdx.x] = mark;
    __syncthreads();
    for (int warp = 0; warp < PATCH_WARPS; warp++) mark |= found[warp][threadIdx.x];
    if (threadIdx.y == 0 && row < rows) marks[row] = mark;
}

/* A thread for each column of a tile. With no marks in sight, the block leaves at once. */
template <typename real>
static __global__ void rescue(cover tiles, rb_direct call, rb_rescue memory) {
    const rb_view &a = call.a, &b = call.b, &c = call.c;
    int64_t top = tiles.top(), col = tiles.left() + threadIdx.x;
    real *carry = (real *)memory.carry.data;
    bool visits_all = carry && (call.first || call.last);
    int row_marks = top + threadIdx.x < c.rows ? memory.a_marks[top + threadIdx.x] : 0;
    int col_marks = col < c.cols ? memory.b_marks[col] : 0;
    if (!__syncthreads_or(row_marks | col_marks | visits_all) || col >= c.cols) return;

    for (int64_t row = top; row < rb_min(top + SIDE, c.rows); row++) {
        int marks = memory.a_marks[row] | col_marks;
        if ((!marks && !visits_all) || (call.lower_only && col > row)) continue;
        real unused = 0;
        rb_rescue_pair((real *)c.data + rb_view_at(c, row, col),
                       carry ? carry + row * c.cols + col : &unused, (const real *)a.data + row,
                       a.row_stride, (const real *)b.data + col, b.row_stride, a.rows, marks,
                       call.first, call.last);
    }
}

template <typename real>
static rb_status launch(rb_context *ctx, cudaStream_t stream, const rb_direct &call,
                        const rb_rescue &memory) {
    const rb_view &c = call.c;
    mark_rows<real><<<rb_ceil_div(c.rows, PATCH), patch_threads(), 0, stream>>>(call.a, c.rows,
                                                                                memory.a_marks);
    RB_TRY(RB_CUDA_LAUNCHED(ctx, "mark_rows"));
    mark_rows<real><<<rb_ceil_div(c.cols, PATCH), patch_threads(), 0, stream>>>(call.b, c.cols,
                                                                                memory.b_marks);
    RB_TRY(RB_CUDA_LAUNCHED(ctx, "mark_rows"));
    cover tiles(c.rows, c.cols, SIDE, SIDE);
    rescue<real><<<tiles.blocks, SIDE, 0, stream>>>(tiles, call, memory);
    return RB_CUDA_LAUNCHED(ctx, "rescue");
}

rb_status rb_cuda_load_rescue(rb_context *ctx) {
    return load(ctx, mark_rows<float>, mark_rows<double>, rescue<float>, rescue<double>);
}

rb_status rb_cuda_rescue(rb_device *device, const rb_direct *call, const rb_rescue *memory) {
    cudaStream_t stream = rb_cuda_compute_stream(device);
    return call->c.type == RB_F32 ? launch<float>(device->ctx, stream, *call, *memory)
                                  : launch<double>(device->ctx, stream, *call, *memory);
}
