/* The direct kernel: every distance, and `matmul --kernel tiled`.
 *
 * A block of 16 x 16 threads owns a 128 x 128 tile, and a thread keeps 8 x 8 sums in registers, so
 * sixteen numbers from shared memory feed 64 terms. The operands come padded and with the depth as
 * rows, so the main loop has no bounds checks and every access is 16 bytes wide. */
#include "kernels/cuda/launch.cuh"

#include "kernels/arithmetic.h"

#include <cuda_pipeline_primitives.h>

constexpr int SIDE = RB_CUDA_TILE_SIDE, THREADS_ACROSS = 16, THREADS = 256;
constexpr int OWN = SIDE / THREADS_ACROSS; /* rows, and columns, of a thread */
constexpr int STAGES = 3;                  /* of operands on their way to shared memory */

template <typename real> struct alignas(16) pack {
    static constexpr int WIDTH = 16 / sizeof(real);
    real at[WIDTH];
};

template <typename real> struct stage {
    static constexpr int DEPTH = 64 / sizeof(real), PACKS = SIDE / pack<real>::WIDTH;
    pack<real> a[DEPTH][PACKS], b[DEPTH][PACKS];
};

static_assert(RB_CUDA_TILE_DEPTH % stage<float>::DEPTH == 0);

/* A thread's rows, and its columns, are packs spread evenly over the tile. That way neighbouring
 * threads read neighbouring packs, with no bank conflict. */
template <typename real> static __device__ int own_offset(int thread, int index) {
    constexpr int WIDTH = pack<real>::WIDTH;
    return (index / WIDTH * THREADS_ACROSS + thread) * WIDTH + index % WIDTH;
}

/* Walks down one packed operand, a stage at a time. */
template <typename real> struct feeder {
    static constexpr int DEPTH = stage<real>::DEPTH, PACKS = stage<real>::PACKS;
    static constexpr int LINES = THREADS / PACKS; /* that the block copies at once */
    const pack<real> *next;
    int64_t stride;

    __device__ feeder(const rb_view &operand, int64_t first)
        : stride(operand.row_stride / pack<real>::WIDTH) {
        next = (const pack<real> *)((const real *)operand.data + first) +
               threadIdx.x / PACKS * stride + threadIdx.x % PACKS;
    }

    __device__ void fetch(pack<real> (&to)[DEPTH][PACKS]) {
#pragma unroll
        for (int line = 0; line < DEPTH; line += LINES, next += LINES * stride)
            __pipeline_memcpy_async(&to[line][0] + threadIdx.x, next, sizeof *next);
    }
};

template <rb_term TERM, typename real>
static __device__ void add_stage(real (&sums)[OWN][OWN], const stage<real> &operands, int y,
                                 int x) {
    constexpr int WIDTH = pack<real>::WIDTH;
    /* About a thousand instructions at a stretch ran fastest. */
#pragma unroll(TERM == RB_PRODUCT ? 16 : 8)
    for (int line = 0; line < stage<real>::DEPTH; line++) {
        pack<real> a[OWN / WIDTH], b[OWN / WIDTH];
#pragma unroll
        for (int index = 0; index < OWN / WIDTH; index++) {
            a[index] = operands.a[line][index * THREADS_ACROSS + y];
            b[index] = operands.b[line][index * THREADS_ACROSS + x];
        }
#pragma unroll
        for (int i = 0; i < OWN; i++)
#pragma unroll
            for (int step = 0; step < OWN; step++) {
                /* To and fro, so that each term shares a register with the one before. */
                int j = i % 2 ? OWN - 1 - step : step;
                sums[i][j] = rb_add_term(TERM, sums[i][j], a[i / WIDTH].at[i % WIDTH],
                                         b[j / WIDTH].at[j % WIDTH]);
            }
    }
}

template <bool STORES, typename T> static __device__ void move(T &own, T &in_memory) {
    if (STORES) in_memory = own;
    if (!STORES) own = in_memory;
}

/* Moves a thread's sums to or from c: in packs if the tile is whole and aligned, else one by one.
 */
template <bool STORES, typename real>
static __device__ void move_sums(real (&sums)[OWN][OWN], const rb_view &c, int64_t top,
                                 int64_t left, int y, int x) {
    constexpr int WIDTH = pack<real>::WIDTH;
    real *corner = (real *)c.data + rb_view_at(c, top, left);
    int rows = rb_min(SIDE, c.rows - top), cols = rb_min(SIDE, c.cols - left);
    bool in_packs = rows == SIDE && cols == SIDE && c.row_stride % WIDTH == 0 &&
                    (uintptr_t)corner % sizeof(pack<real>) == 0;
#pragma unroll
    for (int i = 0; i < OWN; i++) {
        real *line = corner + own_offset<real>(y, i) * c.row_stride;
        if (in_packs) {
#pragma unroll
            for (int j = 0; j < OWN; j += WIDTH)
                move<STORES>(*(pack<real> *)&sums[i][j],
                             *(pack<real> *)&line[own_offset<real>(x, j)]);
        } else if (own_offset<real>(y, i) < rows) {
#pragma unroll
            for (int j = 0; j < OWN; j++)
                if (own_offset<real>(x, j) < cols)
                    move<STORES>(sums[i][j], line[own_offset<real>(x, j)]);
        }
    }
}

/* Two blocks of floats share a multiprocessor, so one computes while the other stores. */
template <rb_term TERM, typename real>
static __global__ void __launch_bounds__(THREADS, sizeof(real) == 4 ? 2 : 1)
    direct(cover tiles, rb_direct call) {
    __shared__ stage<real> stages[STAGES];
    int64_t top = tiles.top(), left = tiles.left();
    if (call.lower_only && left > top) return;
    /* A warp covers 4 x 8 threads, so that each of its reads fits one pass of shared memory. */
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    int y = warp / 2 * 4 + lane / 8, x = warp % 2 * 8 + lane % 8;
    int steps = call.a.rows / stage<real>::DEPTH;

    feeder<real> a(call.a, top), b(call.b, left);
    auto fetch = [&](int step) {
        if (step < steps) {
            a.fetch(stages[step % STAGES].a);
            b.fetch(stages[step % STAGES].b);
        }
        __pipeline_commit();
    };
    for (int step = 0; step < STAGES - 1; step++) fetch(step);

    alignas(pack<real>) real sums[OWN][OWN] = {};
    if (!call.first) move_sums<false>(sums, call.c, top, left, y, x);
    for (int step = 0; step < steps; step++) {
        __pipeline_wait_prior(STAGES - 2);
        __syncthreads(); /* this stage has arrived, and everyone has left the one before */
        fetch(step + STAGES - 1);
        add_stage<TERM>(sums, stages[step % STAGES], y, x);
    }
    if (call.last)
#pragma unroll
        for (int at = 0; at < OWN * OWN; at++)
            sums[at / OWN][at % OWN] = rb_finish_sum(TERM, sums[at / OWN][at % OWN]);
    move_sums<true>(sums, call.c, top, left, y, x);
}

#define KERNELS_FOR(term, name) {direct<term, float>, direct<term, double>},
static void (*const kernels[][2])(cover, rb_direct) = {RB_FOR_EACH_TERM(KERNELS_FOR)};

rb_status rb_cuda_load_direct(void) {
    for (auto &pair : kernels) RB_TRY(load(pair[0], pair[1]));
    return RB_OK;
}

rb_status rb_cuda_direct(rb_device *device, const rb_direct *call) {
    if (call->term == RB_PRODUCT &&
        (call->block.x != THREADS_ACROSS || call->block.y != THREADS_ACROSS))
        return rb_cuda_tiled_any_block(device, call);
    cover tiles(call->c.rows, call->c.cols, SIDE, SIDE);
    auto kernel = kernels[call->term][call->c.type == RB_F64];
    kernel<<<tiles.blocks, THREADS, 0, rb_cuda_compute_stream(device)>>>(tiles, *call);
    return RB_CUDA_LAUNCHED("direct");
}
