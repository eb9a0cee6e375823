/* The filter's product on the tensor cores. Scores never leave the registers: each is compared with
 * its row's threshold there, and only the survivors are stored.
 *
 * A block keeps its rows of A and takes a run of tiles along B, so the loads for one tile overlap
 * the search of the one before. Each warp has 64 x 64 scores of a tile. */
#include "kernels/cuda/tensor_cores.cuh"
#include "kernels/cuda/warp.cuh"

#include <cuda_pipeline_primitives.h>
#include <type_traits>

constexpr int ROWS = RB_CUDA_SIFT_ROWS, COLS = RB_CUDA_SIFT_COLS, BYTES = RB_CUDA_SIFT_BYTES;
constexpr int WARP_SIDE = 64, WARPS_ACROSS = COLS / WARP_SIDE;
constexpr int WARPS = ROWS / WARP_SIDE * WARPS_ACROSS, THREADS = WARPS * LANES;
constexpr int OWN_ROWS = 8, OWN_COLS = 16; /* a lane's scores */
constexpr int STAGES = 4, STAGE_BYTES = (ROWS + COLS) * BYTES;

/* Neighbouring blocks cover this many bands of rows, so that their operands share the L2 cache. */
constexpr int BANDS_TOGETHER = 32;

/* Where a 16-byte chunk of a row lies in a stage. Any eight rows in a row get different banks. */
static __device__ unsigned stage_offset(int row, int chunk) {
    return row * BYTES + (chunk ^ (row / 2 % 4)) * 16;
}

/* Copies the operands to shared memory, a stage at a time, tile after tile. */
struct feeder {
    static constexpr int ROWS_AT_ONCE = THREADS / (BYTES / 16);
    const char *a, *b;
    int row_bytes, done = 0, stages_left;

    __device__ feeder(const rb_filter &filter, int64_t top, int64_t left, int tiles)
        : row_bytes(filter.a.rough.cols * rb_type_size(filter.a.rough.type)),
          stages_left(row_bytes / BYTES * tiles) {
        int64_t own = threadIdx.x / 4 * row_bytes + threadIdx.x % 4 * 16;
        a = (const char *)filter.a.rough.data + top * row_bytes + own;
        b = (const char *)filter.b.rough.data + left * row_bytes + own;
    }

    __device__ void fetch(unsigned stage) {
        if (stages_left-- > 0) {
            unsigned to = stage + stage_offset(threadIdx.x / 4, threadIdx.x % 4);
#pragma unroll
            for (int row = 0; row < ROWS; row += ROWS_AT_ONCE)
                copy_16_bytes(to + row * BYTES, a + (row * row_bytes + done));
#pragma unroll
            for (int row = 0; row < COLS; row += ROWS_AT_ONCE)
                copy_16_bytes(to + (ROWS + row) * BYTES, b + (row * row_bytes + done));
            done += BYTES;
            if (done == row_bytes) done = 0, b += COLS * row_bytes;
        }
        __pipeline_commit();
    }
};

/* A warp's operands for half a stage. */
struct fragments {
    fragment a[4], b[4];

    __device__ void load(unsigned stage, int half) {
        int warp = threadIdx.x / LANES, lane = lane_number();
        int a_row = warp / WARPS_ACROSS * WARP_SIDE + lane % 16;
        int b_row = ROWS + warp % WARPS_ACROSS * WARP_SIDE + lane / 16 * 8 + lane % 8;
#pragma unroll
        for (int at = 0; at < 4; at++) {
            a[at].load(stage + stage_offset(a_row, 2 * half + lane / 16) + at * 16 * BYTES);
            b[at].load(stage + stage_offset(b_row, 2 * half + lane / 8 % 2) + at * 16 * BYTES);
        }
    }
};

/* Bytes have whole-number scores, and for those a level rounded up decides just the same. */
template <rb_type TYPE> struct scores {
    using score = std::conditional_t<TYPE == RB_F16, float, int>;
    score sums[4][8][4];

    static __device__ score score_of(float level) {
        if constexpr (TYPE == RB_F16)
            return level;
        else
            return __float2int_ru(level);
    }

    __device__ score &at(int row, int col) {
        return sums[row / 2][col / 2][row % 2 * 2 + col % 2];
    }

    __device__ void add(const fragments &operands) {
#pragma unroll
        for (int i = 0; i < 4; i++)
#pragma unroll
            for (int step = 0; step < 8; step++) {
                int j = i % 2 ? 7 - step : step; /* to and fro, to reuse a register */
                multiply<TYPE>(sums[i][j], operands.a[i], &operands.b[j / 2].words[j % 2 * 2]);
            }
    }
};

/* A lane's own rows and columns, from the first of each. */
static __device__ int own_row(int index) {
    return index * 8;
}

static __device__ int own_col(int index) {
    return index / 2 * 8 + index % 2;
}

struct survivor {
    unsigned row_in_band : 8, place : 24;
    float score;
};

static __device__ __forceinline__ void store(const rb_filter &filter, int64_t top, survivor found) {
    int64_t row = top + found.row_in_band, place = found.place;
    if (row >= filter.block.rows.count || place >= filter.block.cols.count) return;
    if (rb_filter_leaves_out(&filter, row, place)) return;
    float margin = filter.b.margins[place];
    int at = atomicAdd(&filter.counts[row], 1);
    if (at >= filter.values.cols) {
        filter.a.levels[row] = INFINITY;
        return;
    }
    int64_t index = rb_view_at(filter.values, row, at);
    filter.columns[index] = place;
    if (!filter.scores) return;
    filter.scores[index] = found.score;
    filter.least_scores[index] = rb_least_score(found.score, margin);
}

/* Storing a survivor waits for global memory, so a warp saves some up and stores them together. */
struct queue {
    survivor entries[LANES];
    int count;

    __device__ void add(const rb_filter &filter, int64_t top, survivor found) {
        int at = atomicAdd(&count, 1);
        if (at < LANES)
            entries[at] = found;
        else
            store(filter, top, found);
    }

    __device__ void empty_from(int least, const rb_filter &filter, int64_t top) {
        __syncwarp();
        if (count < least) return;
        if (lane_number() < count) store(filter, top, entries[lane_number()]);
        __syncwarp();
        if (lane_number() == 0) count = 0;
        __syncwarp();
    }
};

template <rb_type TYPE, typename Found>
static __device__ void search(scores<TYPE> &own, const float (&thresholds)[OWN_ROWS], Found found) {
#pragma unroll
    for (int row = 0; row < OWN_ROWS; row++) {
        auto threshold = own.score_of(thresholds[row]), best = own.at(row, 0);
#pragma unroll
        for (int col = 1; col < OWN_COLS; col++) best = max(best, own.at(row, col));
        if (best < threshold) continue;

        unsigned reaching = 0;
#pragma unroll
        for (int col = 0; col < OWN_COLS; col++) reaching |= (own.at(row, col) >= threshold) << col;
        bool is_alone = __popc(reaching) == 1;
        for (; reaching; reaching &= reaching - 1) {
            int which = __ffs(reaching) - 1;
            auto score = best;
            if (!is_alone)
#pragma unroll
                for (int col = 0; col < OWN_COLS; col++) /* registers cannot be indexed */
                    score = col == which ? own.at(row, col) : score;
            found(row, which, (float)score);
        }
    }
}

/* How the blocks cover the rows, and the places that are sifted. */
struct runs {
    int bands, across, tiles_each;
    rb_span places;
};

/* Two blocks share a multiprocessor, so one multiplies while the other searches. */
template <rb_type TYPE>
static __global__ void __launch_bounds__(THREADS, 2)
    sift(const __grid_constant__ rb_filter filter, runs all) {
    extern __shared__ __align__(128) char stages[];
    __shared__ queue queues[WARPS];
    int group = blockIdx.x / (BANDS_TOGETHER * all.across), first_band = group * BANDS_TOGETHER;
    int member = blockIdx.x % (BANDS_TOGETHER * all.across);
    int bands = min(BANDS_TOGETHER, all.bands - first_band);
    int top = (first_band + member % bands) * ROWS;
    int left = all.places.first + member / bands * all.tiles_each * COLS;
    int end = rb_min(left + all.tiles_each * COLS, rb_end(all.places));
    if (filter.selection.is_upper) {
        int64_t diagonal = filter.block.rows.first + top - filter.block.cols.first;
        left = rb_clamp(rb_round_down(diagonal, COLS), left, end);
    }
    if (left >= end) return;

    feeder operands(filter, top, left, rb_ceil_div(end - left, COLS));
    unsigned first_stage = __cvta_generic_to_shared(stages), step = 0;
    auto stage = [&](unsigned ahead) {
        return first_stage + (step + ahead) % STAGES * STAGE_BYTES;
    };
    for (int ahead = 0; ahead < STAGES - 1; ahead++) operands.fetch(stage(ahead));

    int warp = threadIdx.x / LANES;
    int row = warp / WARPS_ACROSS * WARP_SIDE + lane_number() / 4;
    int col = warp % WARPS_ACROSS * WARP_SIDE + lane_number() % 4 * 2;
    queue &waiting = queues[warp];
    if (lane_number() == 0) waiting.count = 0;
    alignas(float2) float offsets[OWN_COLS];
    float thresholds[OWN_ROWS];
    auto load_offsets = [&](int from) {
#pragma unroll
        for (int at = 0; at < OWN_COLS; at += 2)
            (float2 &)offsets[at] = (const float2 &)filter.b.levels[from + col + own_col(at)];
    };
    load_offsets(left);
    __pipeline_wait_prior(STAGES - 2);
    __syncthreads();
    fragments even, odd;
    even.load(stage(0), 0);

    for (; left < end; left += COLS) {
        scores<TYPE> own;
#pragma unroll
        for (int at = 0; at < OWN_ROWS * OWN_COLS; at++)
            own.at(at / OWN_COLS, at % OWN_COLS) = own.score_of(offsets[at % OWN_COLS]);
        if (left + COLS < end) load_offsets(left + COLS);
#pragma unroll
        for (int at = 0; at < OWN_ROWS; at++) /* afresh, since a row may have overflowed */
            thresholds[at] = __ldcg(&filter.a.levels[top + row + own_row(at)]);

#pragma unroll 1
        for (int done = 0; done < operands.row_bytes; done += BYTES, step++) {
            odd.load(stage(0), 1);
            operands.fetch(stage(STAGES - 1));
            own.add(even);
            __pipeline_wait_prior(STAGES - 2);
            __syncthreads(); /* the next stage has arrived, and everyone has left this one */
            even.load(stage(1), 0);
            own.add(odd);
        }
        search(own, thresholds, [&](int i, int j, float score) {
            unsigned place = left + col + own_col(j);
            waiting.add(filter, top, {(unsigned)(row + own_row(i)), place, score});
        });
        waiting.empty_from(LANES / 2, filter, top);
    }
    waiting.empty_from(1, filter, top);
}

static auto kernel_for(rb_type type) {
    return type == RB_F16 ? sift<RB_F16> : type == RB_I8 ? sift<RB_I8> : sift<RB_U8>;
}

/* A new card may be running code that was built for an old one. */
bool rb_cuda_can_sift(int major, int minor) {
    const int built_for[] = {__CUDA_ARCH_LIST__};
    for (int architecture : built_for)
        if (architecture >= 800 && architecture <= 100 * major + 10 * minor) return true;
    return false;
}

rb_status rb_cuda_load_sift(rb_context *ctx) {
    return load(ctx, sift<RB_F16>, sift<RB_I8>, sift<RB_U8>);
}

rb_status rb_cuda_sift(rb_device *device, const rb_filter *filter, rb_span places) {
    /* Long runs hide a block's start, but there should be several blocks for each multiprocessor.
     */
    int64_t bands = filter->a.rough.rows / ROWS, tiles = rb_ceil_div(places.count, COLS);
    int64_t tiles_each = rb_clamp(bands * tiles / 4096, 1, 32);
    runs all = {(int)bands, (int)rb_ceil_div(tiles, tiles_each), (int)tiles_each, places};
    auto kernel = kernel_for(filter->a.rough.type);
    RB_CUDA_TRY(device->ctx,
                cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     STAGES * STAGE_BYTES));
    kernel<<<bands * all.across, THREADS, STAGES * STAGE_BYTES, rb_cuda_compute_stream(device)>>>(
        *filter, all);
    return RB_CUDA_LAUNCHED(device->ctx, "sift");
}
