/* The product by wgmma. One thread of a block feeds a ring of stages in shared memory. Two groups
 * of four warps multiply, each 64 rows by the same 256 columns, and one finishes its tile while the
 * other has the tensor cores. Where rows are long, blocks come in pairs that share the loads of B.
 */
#pragma once

#include "kernels/cuda/hopper.cuh"
#include "kernels/cuda/product_tiles.cuh"

namespace hopper {

constexpr int ROWS = 128, COLS = 256, BYTES = 128, BOX_BYTES = ROWS * BYTES;
constexpr int GROUP_THREADS = 128, THREADS = 3 * GROUP_THREADS, WARPS = 8 /* that multiply */;
constexpr int STAGES = 4, STAGE_BYTES = (ROWS + COLS) * BYTES;

template <rb_type TYPE> using sums = warp_sums<TYPE, ROWS / WARPS>;

template <typename Memory> struct block_memory {
    char stages[STAGES][STAGE_BYTES];
    Memory of_warps[WARPS];
    uint64_t full[STAGES], empty[STAGES];
};

struct operands {
    CUtensorMap a, b;
    int chunks;           /* of BYTES in a row */
    int together;         /* blocks in a cluster */
    int a_layer, b_layer; /* rows from one layer of a stack to the next */
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

struct ring {
    unsigned stages, first_full, first_empty;

    __device__ unsigned stage(unsigned step) const {
        return stages + step % STAGES * STAGE_BYTES;
    }

    __device__ barrier full(unsigned step) const {
        return {first_full + step % STAGES * 8};
    }

    __device__ barrier empty(unsigned step) const {
        return {first_empty + step % STAGES * 8};
    }
};

static __device__ __forceinline__ void feed(const operands &from, ring to, run own) {
    int top = own.top + blockIdx.y * from.a_layer, half = blockIdx.x % from.together;
    bool keeps_a = STAGES % from.chunks == 0; /* each stage always has the same chunk */
    unsigned step = 0;
    for (int left = own.left; left < own.end; left += COLS)
        for (int byte = 0; byte < from.chunks * BYTES; byte += BYTES, step++) {
            int row = left + blockIdx.y * from.b_layer;
            unsigned a = to.stage(step), b = a + BOX_BYTES;
            barrier full = to.full(step);
            bool has_a = keeps_a && step >= STAGES;
            if (step >= STAGES) to.empty(step).wait_for(step / STAGES - 1);
            full.arrive_expecting(STAGE_BYTES - has_a * BOX_BYTES);
            if (!has_a) copy_box(a, from.a, top, byte, full);
            if (from.together == 2) {
                copy_box_to_pair(b + half * BOX_BYTES, from.b, row + half * ROWS, byte, full);
            } else {
                copy_box(b, from.b, row, byte, full);
                copy_box(b + BOX_BYTES, from.b, row + ROWS, byte, full);
            }
        }
}

/* Where rows are short, the groups start their tiles in turn, so that they do not finish them at
 * the same time. */
static inline __device__ void wait_for_turn(int group) {
    asm volatile("bar.sync %0, %1;" ::"r"(1 + group), "n"(2 * GROUP_THREADS) : "memory");
}

static inline __device__ void pass_turn(int group) {
    asm volatile("bar.arrive %0, %1;" ::"r"(2 - group), "n"(2 * GROUP_THREADS) : "memory");
}

static inline __device__ bool in_any_warp(int group, bool own) {
    int any;
    asm volatile("{ .reg .pred vote; setp.ne.b32 vote, %1, 0; bar.red.or.pred vote, %2, %3, vote;"
                 "selp.b32 %0, 1, 0, vote; }"
                 : "=r"(any)
                 : "r"((int)own), "r"(3 + group), "n"(GROUP_THREADS)
                 : "memory");
    return any;
}

template <rb_type TYPE, typename WarpJob>
static __device__ __forceinline__ void multiply(const operands &from, ring in, run own, int group,
                                                WarpJob ending) {
    auto release = [&](unsigned step) {
        if (lane_number() < from.together) in.empty(step).arrive_in(lane_number());
    };
    bool takes_turns = from.chunks <= STAGES / 2; /* the ring must hold a tile for each */
    if (takes_turns && group == 1) pass_turn(group);
    unsigned step = 0;
    for (int left = own.left; left < own.end; left += COLS) {
        sums<TYPE> tile;
        ending.prepare(left);
        if (takes_turns) wait_for_turn(group);
        for (int chunk = 0; chunk < from.chunks; chunk++, step++) {
            uint64_t a = matrix_at(in.stage(step) + group * BOX_BYTES / 2);
            uint64_t b = matrix_at(in.stage(step) + BOX_BYTES);
            in.full(step).wait_for(step / STAGES);
            open_products();
#pragma unroll
            for (int byte = 0; byte < BYTES; byte += 32)
                start_product<TYPE>(tile.all, a + byte / 16, b + byte / 16, chunk + byte > 0);
            commit_products();
            bool is_awaited = takes_turns && (group == 0 || left + COLS < own.end);
            if (is_awaited && chunk + 1 == from.chunks) pass_turn(group);
            wait_for_products<1>();
            if (chunk > 0) release(step - 1);
        }
        ending.meanwhile([=](bool own) { return in_any_warp(group, own); });
        wait_for_products<0>();
        touch(tile.all);
        release(step - 1);
        ending.finish(tile, left);
    }
    ending.close();
}

#endif

template <rb_type TYPE, typename Job>
static __global__ void __launch_bounds__(THREADS, 1)
    kernel(const __grid_constant__ Job job, const __grid_constant__ operands from, runs all) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    using warp_job = typename Job::template warp<sums<TYPE>>;
    extern __shared__ __align__(1024) char shared[];
    auto &memory = *(block_memory<typename warp_job::memory> *)shared;
    run own = all[blockIdx.x / from.together];
    if (own.left >= own.end) return;
    own.top += blockIdx.x % from.together * ROWS;

    ring stages = {(unsigned)__cvta_generic_to_shared(memory.stages),
                   (unsigned)__cvta_generic_to_shared(memory.full),
                   (unsigned)__cvta_generic_to_shared(memory.empty)};
    if (threadIdx.x < STAGES) {
        stages.full(threadIdx.x).set_up(1);
        stages.empty(threadIdx.x).set_up(WARPS * from.together);
    }
    sync_cluster();
    int warp =
        __shfl_sync(ALL_LANES, threadIdx.x / LANES, 0); /* tells the compiler it is uniform */
    if (warp >= WARPS) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        if (threadIdx.x == WARPS * LANES) feed(from, stages, own);
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
        multiply<TYPE>(from, stages, own, warp / 4,
                       warp_job(job, memory.of_warps[warp], own.top + warp * sums<TYPE>::ROWS));
    }
    if (from.together > 1)
        sync_cluster(); /* the other block still arrives at this one's barriers */
#endif
}

static inline rb_status describe(rb_device *device, rb_view rows, CUtensorMap *map) {
    int64_t size = rb_type_size(rows.type);
    const cuuint64_t sides[] = {cuuint64_t(rows.cols * size), cuuint64_t(rows.rows)};
    const cuuint64_t stride = rows.row_stride * size;
    const cuuint32_t box[] = {BYTES, ROWS}, steps[] = {1, 1};
    CUresult result = ((decltype(cuTensorMapEncodeTiled) *)rb_cuda(device)->encode_tensor_map)(
        map, CU_TENSOR_MAP_DATA_TYPE_UINT8, 2, rows.data, sides, &stride, box, steps,
        CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
        CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    return rb_cuda_check(device->ctx, (cudaError_t)result, "cuTensorMapEncodeTiled");
}

/* The operands may be stacks of layers, each with a product of its own: blockIdx.y tells which. */
struct stack {
    int layers = 1, a_rows = 0, b_rows = 0;
};

template <rb_type TYPE, typename Job>
static rb_status launch(rb_device *device, const product &whole, const Job &job, stack of = {}) {
    operands from;
    RB_TRY(describe(device, whole.a, &from.a));
    RB_TRY(describe(device, whole.b, &from.b));
    from.chunks = rb_ceil_div(whole.a.cols * rb_type_size(whole.a.type), BYTES);
    from.together = from.chunks > STAGES && whole.rows > ROWS ? 2 : 1;
    from.a_layer = of.a_rows, from.b_layer = of.b_rows;
    runs all(whole, from.together * ROWS, COLS);

    int bytes = sizeof(block_memory<typename Job::template warp<sums<TYPE>>::memory>);
    RB_CUDA_TRY(device->ctx,
                cudaFuncSetAttribute(kernel<TYPE, Job>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     bytes));
    cudaLaunchAttribute cluster = {};
    cluster.id = cudaLaunchAttributeClusterDimension;
    cluster.val.clusterDim = {(unsigned)from.together, 1, 1};
    cudaLaunchConfig_t config = {dim3(all.count() * from.together, of.layers),
                                 THREADS,
                                 (size_t)bytes,
                                 rb_cuda_compute_stream(device),
                                 &cluster,
                                 1};
    (void)cudaLaunchKernelEx(&config, kernel<TYPE, Job>, job, from, all);
    return RB_CUDA_LAUNCHED(device->ctx, "a product by wgmma");
}

} // namespace hopper
