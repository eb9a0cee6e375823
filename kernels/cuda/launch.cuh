/* Covering a matrix with thread blocks. Grids have one dimension, since CUDA's second stops at
 * 65,535 blocks. */
#pragma once

#include "kernels/cuda/cuda.h"

/* A matrix cut into rectangles, one for each thread block. */
struct cover {
    int height, width;
    unsigned across, blocks;

    cover(int64_t rows, int64_t cols, int height, int width)
        : height(height), width(width), across(rb_ceil_div(cols, width)),
          blocks(across * rb_ceil_div(rows, height)) {}

    __device__ int64_t top() const {
        return (int64_t)(blockIdx.x / across) * height;
    }

    __device__ int64_t left() const {
        return (int64_t)(blockIdx.x % across) * width;
    }
};

/* For passes over a matrix: a square patch, with a warp on each of eight rows at a time. */
constexpr int PATCH = 32, PATCH_WARPS = 8, PATCH_STEPS = PATCH / PATCH_WARPS;

static inline cover patches_of(rb_view view) {
    return cover(view.rows, view.cols, PATCH, PATCH);
}

static inline dim3 patch_threads() {
    return dim3(PATCH, PATCH_WARPS);
}

static inline __device__ bool holds(const rb_view &view, int64_t row, int64_t col) {
    return row < view.rows && col < view.cols;
}

/* For a thread for each of `count` things, in blocks of LINE_THREADS. */
constexpr int LINE_THREADS = 128;

static inline unsigned blocks_for(int64_t count) {
    return rb_max(1, rb_ceil_div(count, LINE_THREADS));
}

static inline __device__ int64_t thread_number() {
    return (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

static inline __device__ void count_invalid(rb_invalid_tally *tally, rb_invalid_kind kind,
                                            int64_t row) {
    atomicAdd(&tally->rows[kind], 1);
    atomicMax(&tally->first_complement[kind], ~(unsigned long long)row);
}

/* As much as one instruction loads. */
template <typename real> struct alignas(16) pack {
    static constexpr int WIDTH = 16 / sizeof(real);
    real at[WIDTH];
};

template <typename... Kernels> static rb_status load(rb_context *ctx, Kernels... kernels) {
    cudaFuncAttributes attributes;
    const void *const all[] = {(const void *)kernels...};
    for (const void *kernel : all) RB_CUDA_TRY(ctx, cudaFuncGetAttributes(&attributes, kernel));
    return RB_OK;
}
