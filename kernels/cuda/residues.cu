/* All the products of a block's residues in one launch, on Hopper. Each sum is reduced by its
 * modulus while it is in the registers, so a quarter of the bytes pass through memory. */
#include "kernels/cuda/product_hopper.cuh"

/* Division by multiplication. Sums lie within 2^30 of zero and moduli between 2^7 and 2^8, so with
 * a bias that makes them positive, 39 bits of the inverse give the exact quotient. */
struct divisor {
    unsigned modulus, bias, inverse;

    __device__ unsigned remainder_of(int sum) const {
        unsigned positive = sum + bias;
        return positive - (__umulhi(positive, inverse) >> 7) * modulus;
    }
};

/* A byte for each sum, layer after layer. Within 64 columns, each lane's sixteen lie together. */
struct remainders {
    uint8_t *bytes;
    int rows, cols;

    __device__ uint8_t *at(int layer, int row, int place) const {
        return bytes + ((int64_t)layer * rows + row) * cols + place;
    }
};

struct reducing {
    remainders to;
    divisor divisors[RB_MOST_SLICES];

    template <typename Sums> struct warp {
        struct memory {};

        const reducing &job;
        int top;

        __device__ warp(const reducing &job, memory &, int top) : job(job), top(top) {}

        __device__ void finish(const Sums &sums, int left) {
            divisor own = job.divisors[blockIdx.y];
#pragma unroll
            for (int group = 0; group < SUM_GROUPS; group++) {
                pack<unsigned> words = {};
#pragma unroll
                for (int at = 0; at < GROUP_SUMS; at++)
                    words.at[at / 4] += own.remainder_of(sums.at(group, at)) << at % 4 * 8;
                int row = top + Sums::top_of(group) + lane_row();
                int place = left + Sums::left_of(group) + lane_number() % 4 * GROUP_SUMS;
                if (row < job.to.rows && place < job.to.cols)
                    *(pack<unsigned> *)job.to.at(blockIdx.y, row, place) = words;
            }
        }

        __device__ void prepare(int) {}
        template <typename Vote> __device__ void meanwhile(Vote) {}
        __device__ void close() {}
    };
};

/* A thread takes four bytes of each layer. The weights of a few moduli have only a few limbs. */
template <int LIMBS>
static __global__ void __launch_bounds__(LINE_THREADS)
    rebuild(remainders from, const __grid_constant__ rb_rebuilding call) {
    int across = from.cols / 4;
    int row = (unsigned)thread_number() / across, place = (unsigned)thread_number() % across * 4;
    if (row >= call.c.rows) return;
    double limbs[4][RB_WIDE_LIMBS] = {};
#pragma unroll 8
    for (int layer = 0; layer < call.count; layer++) {
        unsigned word = __ldg((const unsigned *)from.at(layer, row, place));
#pragma unroll
        for (int at = 0; at < 4; at++)
#pragma unroll
            for (int limb = 0; limb < LIMBS; limb++)
                limbs[at][limb] = fma((double)(word >> 8 * at & 0xff),
                                      call.moduli.each[layer].weight[limb], limbs[at][limb]);
    }
    int first = place / GROUP_COLS * GROUP_COLS + place / GROUP_SUMS % 4 * 2;
#pragma unroll
    for (int at = 0; at < 4; at++) {
        int col = first + own_col(place % GROUP_SUMS + at);
        if (col < call.c.cols)
            rb_store_rebuilt(&call, row, col, rb_remainders_value(limbs[at], &call.moduli));
    }
}

rb_status rb_cuda_load_residues(rb_context *ctx) {
    return load(ctx, hopper::kernel<RB_I8, reducing>, rebuild<2>, rebuild<3>, rebuild<4>);
}

rb_status rb_cuda_multiply_residues(rb_device *device, const rb_rebuilding *call, rb_stack a,
                                    rb_stack b) {
    rb_view c = call->c;
    reducing job = {
        {(uint8_t *)call->sums.data, (int)c.rows, (int)rb_round_up(c.cols, GROUP_COLS)}};
    for (int at = 0; at < call->count; at++) {
        unsigned modulus = call->moduli.each[at].whole;
        job.divisors[at] = {modulus, (unsigned)rb_round_up(1 << 30, modulus),
                            (unsigned)rb_ceil_div(INT64_C(1) << 39, modulus)};
    }
    RB_TRY(hopper::launch<RB_I8>(device, {a.rows, b.rows, c.rows, {0, c.cols}}, job,
                                 {call->count, (int)a.step, (int)b.step}));
    const double *limbs = call->moduli.product_limbs;
    auto kernel = limbs[3] != 0 ? rebuild<4> : limbs[2] != 0 ? rebuild<3> : rebuild<2>;
    kernel<<<blocks_for(c.rows * job.to.cols / 4), LINE_THREADS, 0,
             rb_cuda_compute_stream(device)>>>(job.to, *call);
    return RB_CUDA_LAUNCHED(device->ctx, "rebuild");
}
