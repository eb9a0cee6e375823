/* The filter's arithmetic, shared by the CPU and the GPU. docs/filter.md derives it.
 *
 * Rows are multiplied by a gain, and rounded. A pair's score is the product of the rounded rows,
 * plus the column's offset. If it is below the row's threshold, the pair cannot be kept. */
#pragma once

#include "kernels/angles.h"
#include "kernels/selection.h"

#include <float.h>

/* Up to here the proof's second-order terms are negligible, and bytes cannot overflow an int32. */
enum { RB_MOST_FILTER_DEPTH = 16384 };

/* The score of a column that is too large to round. No finite threshold is as high. */
#define RB_WILD_OFFSET 0x1p100F

typedef struct {
    rb_metric metric;
    bool is_exact; /* rows are bytes or bits, and are multiplied as they are */
    bool is_ratio; /* a score is the product over the ones of both rows */
    bool has_exact_angles;
    int parts;              /* products for each term */
    double relative, floor; /* a row's margin is relative * |row|^2 / 2 + floor */
    double range;           /* norms from 1 / range to range neither overflow nor underflow */
    double gain;            /* of the rows that do not get one of their own */
    double key_level;       /* of bits: the level of a key of 1 */
} rb_margin;

/* Short rows leave the tensor cores idle, and have close neighbours. So each entry becomes two
 * halves, and a term three products: high * high, high * low and low * high. */
RB_INLINE int rb_rough_parts(rb_type rough_type, int64_t depth) {
    return rough_type == RB_F16 && depth <= 21 ? 3 : 1;
}

RB_INLINE rb_margin rb_margin_of(rb_metric metric, rb_type rough_type, rb_type result_type,
                                 int64_t depth) {
    rb_margin margin = {metric};
    margin.is_exact = !rb_type_is_float(rough_type);
    margin.parts = rb_rough_parts(rough_type, depth);
    double terms = (double)(margin.parts * depth + 16), rounding;
    if (margin.is_exact)
        rounding = 0, margin.floor = 0x1p-10;
    else if (rough_type == RB_F32)
        rounding = 0x1p-22, margin.floor = terms * 0x1p-61;
    else if (margin.parts > 1)
        rounding = 0x1p-18, margin.floor = terms * 0x1p-31;
    else
        rounding = 1.25 * 0x1p-10, margin.floor = terms * 0x1p-35;
    margin.relative = rounding + terms * 0x1p-21;
    margin.range = result_type == RB_F32 ? 0x1p40 : 0x1p400;
    margin.gain = 1;
    return margin;
}

RB_INLINE bool rb_margin_takes_centre(rb_margin margin) {
    return !margin.is_exact && margin.metric != RB_DOT;
}

/* The bits in which two rows differ are their squared distance. A one-hot code has two for each
 * entry that differs. */
RB_INLINE rb_margin rb_margin_of_bits(rb_metric metric, bool is_one_hot, int64_t depth) {
    rb_margin margin = rb_margin_of(metric, RB_U64, RB_F32, 0);
    margin.is_ratio = rb_metric_preparation(metric) == RB_AS_TRUTHS;
    margin.key_level = (metric == RB_HAMMING ? (double)depth : 1) / (is_one_hot ? 1 : 2);
    return margin;
}

typedef struct {
    double gain; /* 0 if the row is not rounded, but stored as zeros */
    double half_square, margin;
    bool is_void; /* all its values are NaN */
} rb_rough_row;

RB_INLINE rb_rough_row rb_rough_row_of(rb_margin margin, double squares, bool of_b) {
    bool is_dot = margin.metric == RB_DOT;
    bool has_own_gain = is_dot && !of_b && !margin.is_exact;
    rb_rough_row row = {has_own_gain ? 1 / sqrt(squares) : margin.gain, 0, 0, false};
    double square = squares * row.gain * row.gain;
    row.is_void = isnan(squares);
    bool fits = margin.is_exact ||
                (square <= 0x1p30 && row.gain <= margin.range && row.gain >= 1 / margin.range);
    if (row.is_void || !fits) {
        row.gain = 0;
        row.margin = row.is_void ? 0 : INFINITY;
        return row;
    }
    row.half_square = is_dot ? 0 : square / 2;
    row.margin = margin.relative * square / 2 + margin.floor;
    if (margin.has_exact_angles) row.margin += RB_UNIT_ROW_ERROR * row.gain * row.gain;
    if (margin.is_ratio) row.half_square = of_b ? squares : 0, row.margin = of_b ? 0 : 0x1p-20;
    return row;
}

RB_INLINE float rb_column_offset(rb_rough_row column) {
    if (column.is_void) return -INFINITY;
    return column.gain == 0 ? RB_WILD_OFFSET : (float)(column.margin - column.half_square);
}

/* `ones` are those of A's row, and a ratio's offset is minus those of B's. Empty rows are equal. */
RB_INLINE float rb_score(rb_margin margin, float product, float ones, float offset) {
    if (!margin.is_ratio || isinf(offset)) return product + offset;
    return ones - offset == 0 ? 0.5F : product / (ones - offset);
}

/* A pair can reach its row's threshold only if product + slope * offset >= least. */
typedef struct {
    float slope, least;
} rb_line;

RB_INLINE rb_line rb_line_of(rb_margin margin, float threshold, float ones) {
    rb_line line = {1, threshold};
    if (margin.is_ratio) line.slope = fmaxf(threshold, 0), line.least = line.slope * ones;
    return line;
}

/* Rounded down, and finite: +infinity is for rows that take nothing more. */
RB_INLINE float rb_threshold_below(double score) {
    score = fmax(fmin(score, (double)RB_WILD_OFFSET / 2), (double)-FLT_MAX / 2);
    return (float)(score - fabs(score) * 0x1p-22);
}

/* No pair whose key is at most `key` scores less. */
RB_INLINE float rb_threshold_for_key(rb_margin margin, rb_rough_row row, double key) {
    if (row.is_void) return INFINITY;
    if (row.gain == 0) return rb_threshold_below(-INFINITY);
    double level = key * margin.key_level;
    if (margin.is_ratio)
        level = (fmin(key, 1.0) - 1) / (margin.metric == RB_DICE ? 2 : 2 - fmin(key, 1.0));
    if (margin.metric == RB_EUCLIDEAN) level = (key * row.gain) * (key * row.gain) / 2;
    if (margin.metric == RB_SQEUCLIDEAN) level = key * row.gain * row.gain / 2;
    if (rb_metric_normalises(margin.metric)) level = key * row.gain * row.gain;
    if (margin.metric == RB_DOT) level = key * row.gain * margin.gain;
    return rb_threshold_below(row.half_square - row.margin - level);
}

/* A survivor's score, less all that its column's margin may have flattered it. */
RB_INLINE float rb_least_score(float score, float column_margin) {
    return score - 2 * column_margin;
}

/* No pair that is as near as a survivor with that least score scores less. */
RB_INLINE float rb_threshold_for_survivor(float least_score, float row_margin) {
    return rb_threshold_below((double)least_score - 2 * (double)row_margin);
}
