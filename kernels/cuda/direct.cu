/* The direct kernel: every metric, and `matmul --kernel tiled`.
 *
 * A block of 16 x 16 threads owns a 128 x 128 tile, and a thread keeps 8 x 8 sums in registers, so
 * sixteen numbers from shared memory feed 64 steps. A metric that needs more registers for a pair
 * gets half that side. The operands come padded and with the depth as rows, so the main loop has no
 * bounds checks and every access is 16 bytes wide. */
#include "kernels/cuda/launch.cuh"

#include "kernels/formulas.h"

#include <cuda_pipeline_primitives.h>

constexpr int THREADS_ACROSS = 16, THREADS = 256;
constexpr int STAGES = 3; /* of operands on their way to shared memory */

/* The rows, and the columns, of a thread. */
RB_CONSTANT int own_side(rb_metric metric) {
    return RB_CUDA_TILE_SIDE / THREADS_ACROSS /
           (rb_metric_has(metric, RB_TWO_SUMS | RB_COSTLY) + 1);
}

template <typename real, int OWN> struct stage {
    static constexpr int DEPTH = 64 / sizeof(real);
    static constexpr int PACKS = THREADS_ACROSS * OWN / pack<real>::WIDTH;
    pack<real> a[DEPTH][PACKS], b[DEPTH][PACKS];
    static_assert(RB_CUDA_TILE_DEPTH % DEPTH == 0);
};

/* A thread's rows, and its columns, are packs spread evenly over the tile. That way neighbouring
 * threads read neighbouring packs, with no bank conflict. */
template <typename real> static __device__ int own_offset(int thread, int index) {
    constexpr int WIDTH = pack<real>::WIDTH;
    return (index / WIDTH * THREADS_ACROSS + thread) * WIDTH + index % WIDTH;
}

/* Walks down one packed operand, a stage at a time. */
template <typename real, int OWN> struct feeder {
    static constexpr int DEPTH = stage<real, OWN>::DEPTH, PACKS = stage<real, OWN>::PACKS;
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

/* A thread's pairs. What a metric does not use never takes a register. */
template <typename real, int OWN> struct pairs {
    alignas(pack<real>) real sums[OWN][OWN], others[OWN][OWN];
    real parameters[OWN][OWN];
};

template <rb_metric METRIC, typename real, int OWN>
static __device__ void add_stage(pairs<real, OWN> &own, const stage<real, OWN> &operands, int y,
                                 int x) {
    constexpr int WIDTH = pack<real>::WIDTH;
    /* About a thousand instructions at a stretch ran fastest. */
#pragma unroll(METRIC == RB_DOT ? 16 : rb_metric_has(METRIC, RB_COSTLY) ? 1 : 8)
    for (int line = 0; line < stage<real, OWN>::DEPTH; line++) {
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
                /* To and fro, so that each step shares a register with the one before. */
                int j = i % 2 ? OWN - 1 - step : step;
                own.sums[i][j] = rb_step_sum(METRIC, own.sums[i][j], &own.others[i][j],
                                             a[i / WIDTH].at[i % WIDTH], b[j / WIDTH].at[j % WIDTH],
                                             own.parameters[i][j]);
            }
    }
}

/* The same where two lines make an entry. */
template <rb_metric METRIC, typename real, int OWN>
static __device__ void add_split_stage(pairs<real, OWN> &own, const stage<real, OWN> &operands,
                                       int y, int x) {
    constexpr int WIDTH = pack<real>::WIDTH;
    auto entry = [](const pack<real> *line, int thread, int index) {
        return line[index / WIDTH * THREADS_ACROSS + thread].at[index % WIDTH];
    };
#pragma unroll 1
    for (int line = 0; line < stage<real, OWN>::DEPTH; line += 2)
#pragma unroll
        for (int at = 0; at < OWN * OWN; at++) {
            int i = at / OWN, j = at % OWN;
            own.sums[i][j] = rb_step_split(
                METRIC, own.sums[i][j], &own.others[i][j], entry(operands.a[line], y, i),
                entry(operands.a[line + 1], y, i), entry(operands.b[line], x, j),
                entry(operands.b[line + 1], x, j), own.parameters[i][j]);
        }
}

template <bool STORES, typename T> static __device__ void move(T &own, T &in_memory) {
    if (STORES) in_memory = own;
    if (!STORES) own = in_memory;
}

/* Moves a thread's sums to or from c: in packs if the tile is whole and aligned, else one by one.
 */
template <bool STORES, typename real, int OWN>
static __device__ void move_sums(real (&sums)[OWN][OWN], const rb_view &c, int64_t top,
                                 int64_t left, int y, int x) {
    constexpr int WIDTH = pack<real>::WIDTH, SIDE = THREADS_ACROSS * OWN;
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
template <rb_metric METRIC, typename real, bool IS_SPLIT = false>
static __global__ void __launch_bounds__(THREADS, sizeof(real) == 4 ? 2 : 1)
    direct(cover tiles, rb_direct call) {
    constexpr int OWN = own_side(METRIC);
    constexpr bool HAS_OTHERS = rb_metric_has(METRIC, RB_TWO_SUMS);
    __shared__ stage<real, OWN> stages[STAGES];
    int64_t top = tiles.top(), left = tiles.left();
    if (call.lower_only && left > top) return;
    /* A warp covers 4 x 8 threads, so that each of its reads fits one pass of shared memory. */
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    int y = warp / 2 * 4 + lane / 8, x = warp % 2 * 8 + lane % 8;
    int steps = call.a.rows / stage<real, OWN>::DEPTH;

    feeder<real, OWN> a(call.a, top), b(call.b, left);
    auto fetch = [&](int step) {
        if (step < steps) {
            a.fetch(stages[step % STAGES].a);
            b.fetch(stages[step % STAGES].b);
        }
        __pipeline_commit();
    };
    for (int step = 0; step < STAGES - 1; step++) fetch(step);

    const rb_formula &formula = call.formula;
    auto a_stats = [&](int i) { return &formula.a_stats[top + own_offset<real>(y, i)]; };
    auto b_stats = [&](int j) { return &formula.b_stats[left + own_offset<real>(x, j)]; };
    pairs<real, OWN> own = {};
#pragma unroll
    for (int at = 0; at < OWN * OWN; at++)
        own.parameters[at / OWN][at % OWN] =
            rb_step_parameter(METRIC, formula.p, a_stats(at / OWN), b_stats(at % OWN));
    if (!call.first) move_sums<false>(own.sums, call.c, top, left, y, x);
    if (HAS_OTHERS && !call.first) move_sums<false>(own.others, call.others, top, left, y, x);
    for (int step = 0; step < steps; step++) {
        __pipeline_wait_prior(STAGES - 2);
        __syncthreads(); /* this stage has arrived, and everyone has left the one before */
        fetch(step + STAGES - 1);
        if constexpr (IS_SPLIT)
            add_split_stage<METRIC>(own, stages[step % STAGES], y, x);
        else
            add_stage<METRIC>(own, stages[step % STAGES], y, x);
    }
    if (call.last)
#pragma unroll
        for (int at = 0; at < OWN * OWN; at++) {
            int i = at / OWN, j = at % OWN;
            own.sums[i][j] = rb_finish_sum(METRIC, own.sums[i][j], own.others[i][j], formula.p,
                                           (real)formula.depth, a_stats(i), b_stats(j));
        }
    if (HAS_OTHERS && !call.last) move_sums<true>(own.others, call.others, top, left, y, x);
    move_sums<true>(own.sums, call.c, top, left, y, x);
}

#define KERNELS_FOR(metric, ...)                                                                   \
    {direct<metric, float>, direct<metric, double>,                                                \
     direct<metric, double, rb_metric_has(metric, RB_SUBTRACTS)>},
static void (*const kernels[][3])(cover, rb_direct) = {RB_FOR_EACH_METRIC(KERNELS_FOR)};

rb_status rb_cuda_load_direct(rb_context *ctx, rb_metric metric, rb_type sum_type) {
    return sum_type == RB_F32 ? load(ctx, kernels[metric][0])
                              : load(ctx, kernels[metric][1], kernels[metric][2]);
}

rb_status rb_cuda_direct(rb_device *device, const rb_direct *call) {
    rb_threads block = call->block;
    if (block.x != 0 && (block.x != THREADS_ACROSS || block.y != THREADS_ACROSS))
        return rb_cuda_tiled_any_block(device, call);
    int side = THREADS_ACROSS * own_side(call->formula.metric);
    cover tiles(call->c.rows, call->c.cols, side, side);
    auto kernel = kernels[call->formula.metric][(call->c.type == RB_F64) + call->is_split];
    kernel<<<tiles.blocks, THREADS, 0, rb_cuda_compute_stream(device)>>>(tiles, *call);
    return RB_CUDA_LAUNCHED(device->ctx, "direct");
}
