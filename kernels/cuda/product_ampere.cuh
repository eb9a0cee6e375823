/* The product by mma.sync, which needs compute capability 8.0. Each of four warps has 64 x 64 sums,
 * and two blocks share a multiprocessor, so that one multiplies while the other finishes. */
#pragma once

#include "kernels/cuda/product_tiles.cuh"

#include <cuda_pipeline_primitives.h>

namespace ampere {

constexpr int SIDE = RB_CUDA_PRODUCT_ROWS, BYTES = RB_CUDA_PRODUCT_BYTES;
constexpr int WARP_SIDE = 64, WARPS = 4, THREADS = WARPS * LANES;
constexpr int STAGES = 4, STAGE_BYTES = 2 * SIDE * BYTES;

template <rb_type TYPE> using sums = warp_sums<TYPE, WARP_SIDE>;

#if __CUDA_ARCH__ >= 800

/* Four matrices of 8 rows by 16 bytes. Lane 8m + r gives the address of row r of matrix m. */
struct fragment {
    unsigned words[4];

    __device__ void load(unsigned shared_address) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                     : "r"(shared_address)
                     : "memory");
    }
};

static inline __device__ void copy_16_bytes(unsigned shared_address, const void *from) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address), "l"(from)
                 : "memory");
}

#define RB_MMA(shape_and_types, constraint)                                                        \
    asm volatile("mma.sync.aligned." shape_and_types                                               \
                 " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                \
                 : constraint(to[0]), constraint(to[1]), constraint(to[2]), constraint(to[3])      \
                 : "r"(a.words[0]), "r"(a.words[1]), "r"(a.words[2]), "r"(a.words[3]), "r"(b[0]),  \
                   "r"(b[1]))

/* 16 rows of A by 8 of B, each 32 bytes long. */
template <rb_type TYPE, typename sum>
static __device__ void multiply(sum *to, const fragment &a, const unsigned *b) {
    if constexpr (TYPE == RB_F16) RB_MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
    if constexpr (TYPE == RB_I8) RB_MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
    if constexpr (TYPE == RB_U8) RB_MMA("m16n8k32.row.col.s32.u8.u8.s32", "+r");
    if constexpr (TYPE == RB_U64) RB_MMA("m16n8k256.row.col.s32.b1.b1.s32.and.popc", "+r");
}

/* Where a 16-byte chunk of a row lies in a stage. Any eight rows in a row get different banks. */
static inline __device__ unsigned stage_offset(int row, int chunk) {
    return row * BYTES + (chunk ^ (row / 2 % 4)) * 16;
}

/* Copies the operands to shared memory, a stage at a time, tile after tile. */
struct feeder {
    static constexpr int ROWS_AT_ONCE = THREADS / (BYTES / 16);
    const char *a, *b;
    int64_t row_bytes;
    int done = 0, stages_left;

    __device__ feeder(const product &whole, run own)
        : row_bytes(whole.a.cols * rb_type_size(whole.a.type)),
          stages_left(row_bytes / BYTES * rb_ceil_div(own.end - own.left, SIDE)) {
        int64_t first = threadIdx.x / 4 * row_bytes + threadIdx.x % 4 * 16;
        a = (const char *)whole.a.data + own.top * row_bytes + first;
        b = (const char *)whole.b.data + own.left * row_bytes + first;
    }

    __device__ void fetch(unsigned stage) {
        if (stages_left-- > 0) {
            unsigned to = stage + stage_offset(threadIdx.x / 4, threadIdx.x % 4);
#pragma unroll
            for (int row = 0; row < SIDE; row += ROWS_AT_ONCE) {
                copy_16_bytes(to + row * BYTES, a + (row * row_bytes + done));
                copy_16_bytes(to + (SIDE + row) * BYTES, b + (row * row_bytes + done));
            }
            done += BYTES;
            if (done == row_bytes) done = 0, b += SIDE * row_bytes;
        }
        __pipeline_commit();
    }
};

/* A warp's operands for half a stage. */
struct fragments {
    fragment a[4], b[4];

    __device__ void load(unsigned stage, int half) {
        int warp = threadIdx.x / LANES, lane = lane_number();
        int a_row = warp / 2 * WARP_SIDE + lane % 16;
        int b_row = SIDE + warp % 2 * WARP_SIDE + lane / 16 * 8 + lane % 8;
#pragma unroll
        for (int at = 0; at < 4; at++) {
            a[at].load(stage + stage_offset(a_row, 2 * half + lane / 16) + at * 16 * BYTES);
            b[at].load(stage + stage_offset(b_row, 2 * half + lane / 8 % 2) + at * 16 * BYTES);
        }
    }

    template <rb_type TYPE> __device__ void add_to(sums<TYPE> &own) const {
#pragma unroll
        for (int i = 0; i < 4; i++)
#pragma unroll
            for (int step = 0; step < 8; step++) {
                int j = i % 2 ? 7 - step : step; /* to and fro, to reuse a register */
                multiply<TYPE>(&own.all[(i * 8 + j) * 4], a[i], &b[j / 2].words[j % 2 * 2]);
            }
    }
};

#endif

template <rb_type TYPE, typename Job>
static __global__ void __launch_bounds__(THREADS, 2)
    kernel(const __grid_constant__ Job job, const __grid_constant__ product whole, runs all) {
#if __CUDA_ARCH__ >= 800
    using warp_job = typename Job::template warp<sums<TYPE>>;
    extern __shared__ __align__(128) char stages[];
    __shared__ typename warp_job::memory memories[WARPS];
    run own = all[blockIdx.x];
    if (own.left >= own.end) return;

    feeder operands(whole, own);
    unsigned first_stage = __cvta_generic_to_shared(stages), step = 0;
    auto stage = [&](unsigned ahead) {
        return first_stage + (step + ahead) % STAGES * STAGE_BYTES;
    };
    for (int ahead = 0; ahead < STAGES - 1; ahead++) operands.fetch(stage(ahead));

    int warp = threadIdx.x / LANES, indent = warp % 2 * WARP_SIDE;
    warp_job ending(job, memories[warp], own.top + warp / 2 * WARP_SIDE);
    __pipeline_wait_prior(STAGES - 2);
    __syncthreads();
    fragments even, odd;
    even.load(stage(0), 0);
    for (int left = own.left; left < own.end; left += SIDE) {
        sums<TYPE> tile = {};
        ending.prepare(left + indent);
#pragma unroll 1
        for (int done = 0; done < operands.row_bytes; done += BYTES, step++) {
            odd.load(stage(0), 1);
            operands.fetch(stage(STAGES - 1));
            even.add_to<TYPE>(tile);
            __pipeline_wait_prior(STAGES - 2);
            __syncthreads(); /* the next stage has arrived, and everyone has left this one */
            even.load(stage(1), 0);
            odd.add_to<TYPE>(tile);
        }
        ending.meanwhile([](bool own) { return __syncthreads_or(own); });
        ending.finish(tile, left + indent);
    }
    ending.close();
#endif
}

template <rb_type TYPE, typename Job>
static rb_status launch(rb_device *device, const product &whole, const Job &job) {
    runs all(whole, SIDE, SIDE);
    RB_CUDA_TRY(device->ctx,
                cudaFuncSetAttribute(kernel<TYPE, Job>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     STAGES * STAGE_BYTES));
    kernel<TYPE><<<all.count(), THREADS, STAGES * STAGE_BYTES, rb_cuda_compute_stream(device)>>>(
        job, whole, all);
    return RB_CUDA_LAUNCHED(device->ctx, "a product by mma.sync");
}

} // namespace ampere
