/* The kernels that look at single entries of the data. Shared by the CPU and the GPU. */
#pragma once

#include "base/packed.h"
#include "kernels/backend.h"

#include <math.h>

/* A block on the device, just as its source stores it. */
typedef struct {
    rb_view values; /* row-major; if packed, the stride counts bytes and the columns count calls */
    bool is_packed;
    bool has_genotypes;    /* so a negative number is missing too */
    bool has_feature_rows; /* and not a column for each feature */
} rb_stored_block;

/* Both give NaN for an entry that is missing. */
RB_INLINE double rb_packed_entry(unsigned codes, int place) {
    const uint64_t leading_bits = 0x00003ff07ff84000; /* of the four codes' doubles */
    uint64_t bits = leading_bits >> (codes >> 2 * place & 3) * 16 << 48;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

RB_INLINE double rb_stored_entry(rb_stored_block block, int64_t row, int64_t col) {
    if (block.is_packed) {
        const uint8_t *codes = (const uint8_t *)block.values.data + row * block.values.row_stride;
        return rb_packed_entry(codes[col / 4], (int)(col % 4));
    }
    double value = rb_view_get(block.values, row, col);
    return block.has_genotypes && value < 0 ? NAN : value;
}

/* Z's entry is (x - mean) * factor. A feature that is left out has NaN for both. */
typedef struct {
    double mean, factor;
} rb_standardising;

RB_INLINE double rb_standardised(double value, rb_standardising feature) {
    double entry = (value - feature.mean) * feature.factor;
    return isnan(entry) ? 0 : entry;
}

/* A block of Z that has yet to be computed. */
typedef struct {
    rb_stored_block from;
    const rb_standardising *features; /* from the block's first */
} rb_standardised_block;

typedef struct {
    rb_view to; /* f64, and shaped like the block */
    rb_standardised_block z;
} rb_standardise_call;

/* to = vectors * transpose(z), or if `is_transposed` vectors * z. The views are f64. */
typedef struct {
    rb_view to, vectors;
    rb_standardised_block z;
    bool is_transposed, accumulate;
    rb_view room; /* one row, to work in */
} rb_thin_product;

/* Some entries of one feature, summed less the first, so that no digits are lost to an offset. */
typedef struct {
    double count, first, sum, squares, least, most;
} rb_lane_sums;

RB_INLINE void rb_lane_add(rb_lane_sums *sums, double value) {
    if (isnan(value)) return;
    if (sums->count++ == 0) sums->first = sums->least = sums->most = value;
    sums->sum += value - sums->first;
    sums->squares += (value - sums->first) * (value - sums->first);
    sums->least = value < sums->least ? value : sums->least;
    sums->most = value > sums->most ? value : sums->most;
}

/* Each lane takes every `lanes`th entry of each feature. */
typedef struct {
    rb_lane_sums *sums; /* lanes x features */
    int64_t lanes;
    rb_stored_block from;
} rb_lane_call;

RB_INLINE int64_t rb_feature_count(rb_stored_block block) {
    return block.has_feature_rows ? block.values.rows : block.values.cols;
}

RB_INLINE int64_t rb_sample_count(rb_stored_block block) {
    return block.has_feature_rows ? block.values.cols : block.values.rows;
}

#ifdef __cplusplus
extern "C" {
#endif
rb_status rb_cpu_standardise(rb_device *device, const rb_standardise_call *call);
rb_status rb_cpu_sum_lanes(rb_device *device, const rb_lane_call *call);
rb_status rb_cuda_standardise(rb_device *device, const rb_standardise_call *call);
rb_status rb_cuda_sum_lanes(rb_device *device, const rb_lane_call *call);
rb_status rb_cuda_load_pca(rb_context *ctx);

/* The other two are only for a card and a type of which the first says so. */
bool rb_cuda_has_thin_product(const rb_device *device, rb_stored_block stored);
rb_status rb_cuda_load_thin_product(rb_device *device, rb_stored_block stored);
rb_status rb_cuda_thin_product(rb_device *device, const rb_thin_product *call);
#ifdef __cplusplus
}
#endif
