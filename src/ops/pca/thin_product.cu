/* Z times a few vectors, on Hopper's f64 tensor cores. Entries are standardised on their way into
 * the registers, so a call costs two bits of memory traffic and not three doubles. */
#include "kernels/cuda/warp.cuh"
#include "ops/pca/entries.h"

#include <cuda_pipeline.h>

/* A lane holds a QUAD x QUAD patch of Z, which is one byte of each of four packed rows. Eight by
 * four lanes make a warp's step. A chunk of the vectors passes through shared memory at a time. */
constexpr int QUAD = 4, WARP_ROWS = 8 * QUAD, STEP = 4 * QUAD, CHUNK = 4 * STEP;
constexpr int WARPS = LINE_THREADS / LANES, BLOCK_ROWS = WARPS * WARP_ROWS;
constexpr int TILE_VECTORS = 8, TILES = 4, BLOCK_VECTORS = TILES * TILE_VECTORS;
constexpr int ENOUGH_BLOCKS = 2048; /* some waves of them, so that the last wave matters little */
constexpr rb_type PACKED = RB_TYPES;

/* Block (x, y, z) takes some rows of Z, some vectors, and one part of the depth. */
struct parts {
    rb_view sums; /* of the first part */
    bool accumulate;
    int depth, count;
};

#if __CUDA_ARCH__ >= 900
/* Beyond Z's edge a patch repeats the last entries. Those meet zeros, or their sums are dropped. */
template <rb_type TYPE>
static __device__ void load_patch(double (&patch)[QUAD][QUAD], const rb_standardised_block &z,
                                  int top, int left) {
    rb_stored_block from = z.from;
    from.is_packed = false, from.values.type = TYPE, from.values.col_stride = 1;
    int last_row = from.values.rows - 1, last_col = from.values.cols - 1;
#pragma unroll
    for (int row = 0; row < QUAD; row++) {
        int64_t stored_row = min(top + row, last_row);
        const uint8_t *bytes = (const uint8_t *)from.values.data + min(left, last_col) / 4;
#pragma unroll
        for (int col = 0; col < QUAD; col++)
            patch[row][col] = TYPE == PACKED
                                  ? rb_packed_entry(bytes[stored_row * from.values.row_stride], col)
                                  : rb_stored_entry(from, stored_row, min(left + col, last_col));
    }
#pragma unroll
    for (int line = 0; line < QUAD; line++)
        if (TYPE == PACKED || from.has_feature_rows) {
            rb_standardising feature = z.features[min(top + line, last_row)];
            for (double &entry : patch[line]) entry = rb_standardised(entry, feature);
        } else {
            rb_standardising feature = z.features[min(left + line, last_col)];
            for (auto &row : patch) row[line] = rb_standardised(row[line], feature);
        }
}

/* The padding keeps the loads of eight lanes in different banks. */
using vector_chunk = double[BLOCK_VECTORS][CHUNK + 2];

static __device__ void fetch(vector_chunk &chunk, const rb_view &vectors, int top, int left) {
    int col = threadIdx.x % CHUNK;
    for (int row = threadIdx.x / CHUNK; row < BLOCK_VECTORS; row += LINE_THREADS / CHUNK)
        if (holds(vectors, top + row, left + col))
            __pipeline_memcpy_async(&chunk[row][col],
                                    (double *)vectors.data +
                                        rb_view_at(vectors, top + row, left + col),
                                    sizeof(double));
        else
            chunk[row][col] = 0;
    __pipeline_commit();
}

/* A lane gives an entry for each of two rows and one for a vector, and gets those rows' sums with
 * two vectors. */
static __device__ void multiply_add(double (&upper)[2], double (&lower)[2], double for_upper,
                                    double for_lower, double of_vector) {
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
        "{%0,%1,%2,%3};"
        : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
        : "d"(for_upper), "d"(for_lower), "d"(of_vector));
}
#endif

static __device__ void store(const rb_view &to, int64_t at, double sum, bool accumulate) {
    double &entry = ((double *)to.data)[at];
    entry = accumulate ? entry + sum : sum;
}

template <rb_type TYPE, bool IS_TRANSPOSED>
static __global__ void __launch_bounds__(LINE_THREADS, 3)
    multiply(const __grid_constant__ rb_thin_product call, const __grid_constant__ parts split) {
#if __CUDA_ARCH__ >= 900
    __shared__ alignas(16) vector_chunk chunks[2];
    int group = lane_number() / 4, member = lane_number() % 4;
    int top = blockIdx.x * BLOCK_ROWS + threadIdx.x / LANES * WARP_ROWS + group * QUAD;
    int first_vector = blockIdx.y * BLOCK_VECTORS, vectors = call.vectors.rows - first_vector;
    int first = blockIdx.z * split.depth, end = min(first + split.depth, (int)call.vectors.cols);
    double sums[TILES][QUAD][2] = {};

    fetch(chunks[0], call.vectors, first_vector, first);
    for (int turn = 0; first < end; first += CHUNK, turn ^= 1) {
        __pipeline_wait_prior(0);
        __syncthreads();
        if (first + CHUNK < end) fetch(chunks[turn ^ 1], call.vectors, first_vector, first + CHUNK);
#pragma unroll 1
        for (int left = member * QUAD; left < CHUNK; left += STEP) {
            double patch[QUAD][QUAD];
            load_patch<TYPE>(patch, call.z, IS_TRANSPOSED ? first + left : top,
                             IS_TRANSPOSED ? top : first + left);
            auto z = [&](int row, int col) {
                return IS_TRANSPOSED ? patch[col][row] : patch[row][col];
            };
#pragma unroll
            for (int tile = 0; tile < TILES; tile++) {
                if (tile * TILE_VECTORS >= vectors) break;
                auto *line = (const pack<double> *)&chunks[turn][tile * TILE_VECTORS + group][left];
                const pack<double> pairs[] = {line[0], line[1]};
#pragma unroll
                for (int col = 0; col < QUAD; col++)
#pragma unroll
                    for (int row = 0; row < QUAD; row += 2)
                        multiply_add(sums[tile][row], sums[tile][row + 1], z(row, col),
                                     z(row + 1, col), pairs[col / 2].at[col % 2]);
            }
        }
    }

    const rb_view &to = split.sums;
#pragma unroll
    for (int at = 0; at < 2 * TILES; at++) {
        int vector = first_vector + at / 2 * TILE_VECTORS + 2 * member + at % 2;
#pragma unroll
        for (int row = 0; row < QUAD; row++)
            if (holds(to, vector, top + row))
                store(to, blockIdx.z * to.rows * to.cols + rb_view_at(to, vector, top + row),
                      sums[at / 2][row][at % 2], split.accumulate);
    }
#endif
}

/* In a fixed order, so that a job gives the same bits again. */
static __global__ void add_parts(rb_view to, bool accumulate, parts split) {
    int64_t at = thread_number(), size = to.rows * to.cols;
    if (at >= size) return;
    double sum = 0;
    for (int part = 0; part < split.count; part++)
        sum += ((const double *)split.sums.data)[part * size + at];
    store(to, rb_view_at(to, at / to.cols, at % to.cols), sum, accumulate);
}

using kernel = void (*)(rb_thin_product, parts);

template <rb_type TYPE> static kernel kernel_for(bool is_transposed) {
    return is_transposed ? multiply<TYPE, true> : multiply<TYPE, false>;
}

static kernel kernel_for(rb_stored_block stored, bool is_transposed) {
    if (stored.is_packed) return kernel_for<PACKED>(is_transposed);
    switch (stored.values.type) {
    case RB_F16: return kernel_for<RB_F16>(is_transposed);
    case RB_BF16: return kernel_for<RB_BF16>(is_transposed);
    case RB_F32: return kernel_for<RB_F32>(is_transposed);
    case RB_F64: return kernel_for<RB_F64>(is_transposed);
    default: return nullptr;
    }
}

bool rb_cuda_has_thin_product(const rb_device *device, rb_stored_block stored) {
    return rb_cuda_has_wgmma(device) && kernel_for(stored, false);
}

rb_status rb_cuda_load_thin_product(rb_device *device, rb_stored_block stored) {
    return load(device->ctx, kernel_for(stored, false), kernel_for(stored, true), add_parts);
}

/* A small result has too few blocks for the card, so they share out the depth too. */
static parts split_depth(const rb_thin_product *call, int64_t blocks) {
    rb_view to = call->to;
    int64_t depth = call->vectors.cols;
    int64_t count = rb_min(ENOUGH_BLOCKS / blocks, call->room.cols / (to.rows * to.cols));
    int64_t each = rb_round_up(rb_ceil_div(depth, rb_max(count, 1)), 4 * CHUNK);
    if (each >= depth) return {to, call->accumulate, (int)depth, 1};
    return {rb_view_dense(call->room.data, RB_F64, to.rows, to.cols), false, (int)each,
            (int)rb_ceil_div(depth, each)};
}

rb_status rb_cuda_thin_product(rb_device *device, const rb_thin_product *call) {
    cudaStream_t stream = rb_cuda_compute_stream(device);
    dim3 blocks(rb_ceil_div(call->to.cols, BLOCK_ROWS), rb_ceil_div(call->to.rows, BLOCK_VECTORS));
    parts split = split_depth(call, (int64_t)blocks.x * blocks.y);
    blocks.z = split.count;
    kernel_for(call->z.from, call->is_transposed)<<<blocks, LINE_THREADS, 0, stream>>>(*call,
                                                                                       split);
    if (split.count > 1)
        add_parts<<<blocks_for(call->to.rows * call->to.cols), LINE_THREADS, 0, stream>>>(
            call->to, call->accumulate, split);
    return RB_CUDA_LAUNCHED(device->ctx, "a thin product");
}
