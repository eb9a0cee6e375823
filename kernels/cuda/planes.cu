/* Genotypes as planes of bits, and their products on the one-bit tensor cores. */
#include "kernels/cuda/product.cuh"

static_assert(RB_PLANE_ROWS % RB_CUDA_PRODUCT_ROWS == 0 &&
              RB_PLANE_BITS / 8 % RB_CUDA_PRODUCT_BYTES == 0 && RB_PLANE_BITS == LANES * 32);

/* A warp takes RB_PLANE_BITS calls of a row. A lane takes every 32nd, so that the warp's loads lie
 * side by side, and works on four at a time as the bytes of a word. */
static __global__ void make_planes(rb_view planes, rb_view calls) {
    constexpr unsigned LOWEST_BITS = 0x01010101;
    int64_t rows = planes.rows / RB_PLANES, across = planes.cols * 64 / RB_PLANE_BITS;
    int64_t row = warp_number() / across, chunk = warp_number() % across;
    if (row >= rows) return;
    int64_t first = chunk * RB_PLANE_BITS + lane_number();
    const uint8_t *own = (const uint8_t *)calls.data + row * calls.row_stride + first;
    int left = row < calls.rows ? rb_min(calls.cols - first, RB_PLANE_BITS) : 0;
    unsigned words[RB_PLANES] = {};
#pragma unroll
    for (int bit = 0; bit < 8; bit++) {
        unsigned four = 0;
#pragma unroll
        for (int at = 4 * bit * LANES; at < 4 * (bit + 1) * LANES; at += LANES)
            four = four << 8 | (at < left ? __ldg(own + at) : 0xff);
        unsigned is_called = ~four >> 7 & LOWEST_BITS;
        words[RB_IS_CALLED] |= is_called << bit;
        words[RB_IS_HET] |= (four & is_called) << bit;
        words[RB_IS_HOM_2] |= (four >> 1 & is_called) << bit;
    }
    words[RB_IS_HOM_0] = words[RB_IS_CALLED] & ~(words[RB_IS_HET] | words[RB_IS_HOM_2]);
#pragma unroll
    for (int plane = 0; plane < RB_PLANES; plane++)
        ((unsigned *)planes.data)[((plane * rows + row) * across + chunk) * LANES + lane_number()] =
            words[plane];
}

/* NULL for an entry that is not to be touched. */
static __device__ int *count_at(const rb_bit_product &call, int64_t row, int64_t col) {
    bool is_wanted = holds(call.counts, row, col) && rb_band_holds(call.band, row, col);
    return is_wanted ? (int *)call.counts.data + row * call.counts.row_stride + col : nullptr;
}

struct counting {
    rb_bit_product call;

    template <typename Sums> struct warp {
        struct memory {};

        const counting &job;
        int top;

        __device__ warp(const counting &job, memory &, int top) : job(job), top(top) {}

        /* All of a group's loads come before its stores, so that they overlap. */
        __device__ void finish(const Sums &sums, int left) {
#pragma unroll
            for (int group = 0; group < SUM_GROUPS; group++) {
                int row = top + Sums::top_of(group) + lane_row();
                int first = left + Sums::left_of(group) + lane_col(), earlier[GROUP_SUMS];
#pragma unroll
                for (int at = 0; at < GROUP_SUMS; at++) {
                    const int *count = count_at(job.call, row, first + own_col(at));
                    earlier[at] = count && job.call.accumulate ? *count : 0;
                }
#pragma unroll
                for (int at = 0; at < GROUP_SUMS; at++)
                    if (int *count = count_at(job.call, row, first + own_col(at)))
                        *count = earlier[at] + sums.at(group, at);
            }
        }

        __device__ void prepare(int) {}
        template <typename Vote> __device__ void meanwhile(Vote) {}
        __device__ void close() {}
    };
};

/* For cards whose tensor cores cannot take bits. A block passes 32 words of its rows through shared
 * memory at a time. */
static __global__ void multiply_plainly(cover patches,
                                        const __grid_constant__ rb_bit_product call) {
    __shared__ unsigned a[PATCH][PATCH], b[PATCH][PATCH + 1];
    int64_t words = 2 * call.a.cols, top = patches.top(), left = patches.left();
    if (left + PATCH - top <= call.band.first || left - top - PATCH >= rb_end(call.band)) return;
    int sums[PATCH_STEPS] = {};
    for (int64_t first = 0; first < words; first += PATCH) {
        for (int line = threadIdx.y; line < PATCH; line += PATCH_WARPS) {
            int64_t word = first + threadIdx.x;
            a[line][threadIdx.x] = ((const unsigned *)call.a.data)[(top + line) * words + word];
            b[line][threadIdx.x] = ((const unsigned *)call.b.data)[(left + line) * words + word];
        }
        __syncthreads();
        for (int word = 0; word < PATCH; word++)
#pragma unroll
            for (int step = 0; step < PATCH_STEPS; step++)
                sums[step] +=
                    __popc(a[threadIdx.y + step * PATCH_WARPS][word] & b[threadIdx.x][word]);
        __syncthreads();
    }
#pragma unroll
    for (int step = 0; step < PATCH_STEPS; step++)
        if (int *count = count_at(call, top + threadIdx.y + step * PATCH_WARPS, left + threadIdx.x))
            *count = (call.accumulate ? *count : 0) + sums[step];
}

using bit_products = products_of<RB_U64>;

rb_status rb_cuda_load_planes(rb_device *device) {
    RB_TRY(load(device->ctx, make_planes));
    return rb_cuda(device)->has_mma ? bit_products::load_for<counting>(device)
                                    : load(device->ctx, multiply_plainly);
}

rb_status rb_cuda_make_planes(rb_device *device, rb_view planes, rb_view calls) {
    int64_t warps = planes.rows / RB_PLANES * (planes.cols * 64 / RB_PLANE_BITS);
    make_planes<<<blocks_for_warps(warps), LINE_THREADS, 0, rb_cuda_compute_stream(device)>>>(
        planes, calls);
    return RB_CUDA_LAUNCHED(device->ctx, "make_planes");
}

rb_status rb_cuda_multiply_bits(rb_device *device, const rb_bit_product *call) {
    if (!rb_cuda(device)->has_mma) {
        cover patches = patches_of(call->counts);
        multiply_plainly<<<patches.blocks, patch_threads(), 0, rb_cuda_compute_stream(device)>>>(
            patches, *call);
        return RB_CUDA_LAUNCHED(device->ctx, "multiply_plainly");
    }
    product whole = {call->a, call->b, call->counts.rows, {0, call->counts.cols}};
    if (call->band.first > 1 - call->counts.rows)
        whole.part = UPPER, whole.diagonal = call->band.first;
    else if (rb_end(call->band) < call->counts.cols)
        whole.part = LOWER, whole.diagonal = rb_end(call->band) - 1;
    return bit_products::run(device, whole, counting{*call});
}
