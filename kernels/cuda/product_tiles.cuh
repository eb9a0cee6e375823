/* What the two products on the tensor cores share. Each multiplies rows of f16, i8, u8 or bits,
 * which a view holds as u64, and leaves the sums in registers for a job to finish:
 *
 *     struct Job {                           a kernel parameter
 *         template <typename Sums> struct warp {
 *             struct memory;                 the warp's own, in shared memory
 *             warp(job, memory, top);        its first row
 *             void prepare(left);            before a tile's products: starts loads
 *             void meanwhile(in_any_warp);   while the last of them run, with a way to vote
 *             void finish(sums, left);
 *             void close();
 *         };
 *     };
 *
 * Tiles may reach beyond both operands, and the sums there mean nothing. */
#pragma once

#include "kernels/cuda/warp.cuh"

#include <type_traits>

/* A lane has 128 sums of its warp's tile, in eight groups of one row and sixteen columns. */
constexpr int SUM_GROUPS = 8, GROUP_SUMS = 16, GROUP_COLS = 64;

/* From a group's first column. */
static inline __device__ int own_col(int index) {
    return index / 2 * 8 + index % 2;
}

template <rb_type TYPE, int WARP_ROWS> struct warp_sums {
    using sum = std::conditional_t<TYPE == RB_F16, float, int>;
    static constexpr int ROWS = WARP_ROWS, COLS = SUM_GROUPS * GROUP_SUMS * LANES / ROWS;
    static constexpr int OWN_ROWS = ROWS / 8;

    /* As the instructions lay them out: for each 16 x 8, two sums of a row and two of another. */
    sum all[SUM_GROUPS * GROUP_SUMS];

    __device__ sum at(int group, int index) const {
        int row = group % OWN_ROWS, pair = group / OWN_ROWS * 8 + index / 2;
        return all[(row / 2 * COLS / 8 + pair) * 4 + row % 2 * 2 + index % 2];
    }

    /* Where a group starts in the tile, for lane 0. */
    static __device__ int top_of(int group) {
        return group % OWN_ROWS * 8;
    }

    static __device__ int left_of(int group) {
        return group / OWN_ROWS * GROUP_COLS;
    }
};

/* What a lane adds to that. */
static inline __device__ int lane_row() {
    return lane_number() / 4;
}

static inline __device__ int lane_col() {
    return lane_number() % 4 * 2;
}

enum triangle { WHOLE, UPPER, LOWER };

struct product {
    rb_view a, b; /* padded as RB_CUDA_PRODUCT_PADDING says */
    int64_t rows;
    rb_span cols; /* starts on a multiple of the padding */
    triangle part = WHOLE;
    int64_t diagonal = 0; /* the column in which row 0 meets it */
};

/* A block keeps a band of A's rows and takes a run of tiles along B, so that the loads for one tile
 * overlap the finishing of the one before. */
struct run {
    int top, left, end;
};

struct runs {
    int height, width, bands, bands_together, across, tiles_each, first, end;
    triangle part;
    int64_t diagonal;

    /* Long runs hide a block's start, but each multiprocessor should get many, and soon be free for
     * more urgent streams. Blocks that run at once cover a few thousand rows, so that they share
     * their operands in the L2 cache. */
    runs(const product &whole, int height, int width)
        : height(height), width(width), bands(rb_ceil_div(whole.rows, height)),
          first(whole.cols.first), end(rb_end(whole.cols)), part(whole.part),
          diagonal(whole.diagonal) {
        int64_t tiles = rb_ceil_div(whole.cols.count, width);
        int64_t row_bytes = whole.a.cols * rb_type_size(whole.a.type);
        int64_t most = rb_min(bands * tiles / 2048, 32 * RB_KIB / row_bytes);
        across = rb_ceil_div(tiles, rb_clamp(most, 1, 128));
        tiles_each = rb_ceil_div(tiles, across);
        bands_together = (row_bytes > 4 * RB_KIB ? 2048 : 4096) / height;
    }

    unsigned count() const {
        return bands * across;
    }

    __device__ run operator[](unsigned index) const {
        int first_band = index / (bands_together * across) * bands_together;
        int member = index % (bands_together * across);
        int together = min(bands_together, bands - first_band);
        run own = {(first_band + member % together) * height,
                   first + member / together * tiles_each * width};
        own.end = min(own.left + tiles_each * width, end);
        int64_t meets = diagonal + own.top;
        if (part == UPPER) own.left += rb_round_down(rb_clamp(meets - own.left, 0, end), width);
        if (part == LOWER) own.end = rb_min(own.end, meets + height);
        return own;
    }
};
