/* `cosine` and `correlation` between long rows of bytes. Their sums are whole numbers, which every
 * kernel gets exactly and in any order, so one product can stand for the steps on unit rows. */
#pragma once

#include "kernels/row_stats.h"

/* From 32 columns on, which the k-d tree does not take. */
enum { RB_LEAST_EXACT_ANGLE_DEPTH = 32 };

/* The distance of the unit rows differs from the exact one by less, among the filter's columns. */
#define RB_UNIT_ROW_ERROR 0x1p-36

typedef struct {
    double sum, squares;
} rb_moments;

RB_INLINE rb_moments rb_moments_of(const rb_row_stats *stats) {
    rb_moments moments = {stats->sum.high, stats->spread};
    return moments;
}

/* a * b - c * d, by Kahan's method, which cancellation does not harm. */
RB_INLINE double rb_difference_of_products(double a, double b, double c, double d) {
    double rounded = c * d;
    return fma(a, b, -rounded) + fma(-c, d, rounded);
}

/* For `correlation`, the depth times the product of the centred rows. */
RB_INLINE double rb_inner(rb_metric metric, double depth, double product, double a, double b) {
    return metric == RB_COSINE ? product : rb_difference_of_products(depth, product, a, b);
}

/* Where the rows are nearly parallel, 1 - cos would cancel, and sin^2 / (1 + cos) does not. */
RB_INLINE double rb_exact_angle(rb_metric metric, double depth, double product, rb_moments x,
                                rb_moments y) {
    double xy = rb_inner(metric, depth, product, x.sum, y.sum);
    double xx = rb_inner(metric, depth, x.squares, x.sum, x.sum);
    double yy = rb_inner(metric, depth, y.squares, y.sum, y.sum), norms = sqrt(xx * yy);
    double part = xy > 0 ? rb_difference_of_products(xx, yy, xy, xy) : norms - xy;
    double distance = part / (xy > 0 ? norms * (norms + xy) : norms);
    return distance < 0 ? 0 : distance > 2 ? 2 : distance;
}

/* What rb_stats_add_row() does, for a pass that sums moments. */
RB_INLINE rb_invalid_kind rb_stats_add_moments(const rb_stats_pass *pass, int64_t row,
                                               rb_moments own) {
    rb_row_stats *stats = &pass->stats[row];
    if (pass->first_col == 0) memset(stats, 0, sizeof *stats);
    double sum = stats->sum.high += own.sum, squares = stats->spread += own.squares;
    bool is_last = pass->first_col + pass->panel.cols == pass->depth;
    if (!pass->tally || !is_last ||
        rb_inner(pass->metric, (double)pass->depth, squares, sum, sum) > 0)
        return RB_INVALID_KINDS;
    return pass->metric == RB_COSINE ? RB_INVALID_ZERO : RB_INVALID_CONSTANT;
}

RB_INLINE int rb_byte_at(rb_view bytes, int64_t row, int64_t col) {
    uint8_t byte = ((const uint8_t *)bytes.data)[rb_view_at(bytes, row, col)];
    return bytes.type == RB_I8 ? (int8_t)byte : byte;
}

/* Of some columns of two rows. They must fit the filter, or the sums would not fit these. */
typedef struct {
    int a, aa, b, bb, ab;
} rb_byte_sums;

RB_INLINE rb_byte_sums rb_sum_bytes(rb_view a, int64_t row, rb_view b, int64_t other, int first,
                                    int step) {
    rb_byte_sums sums = {0};
    /* A byte of either type is its bits with the sign's flipped, less that sign. */
    int a_sign = a.type == RB_I8 ? 128 : 0, b_sign = b.type == RB_I8 ? 128 : 0;
    const uint8_t *own = (const uint8_t *)a.data + row * a.row_stride;
    const uint8_t *others = (const uint8_t *)b.data + other * b.row_stride;
    for (int64_t col = first; col < a.cols; col += step) {
        int16_t x = (int16_t)((own[col * a.col_stride] ^ a_sign) - a_sign);
        int16_t y = (int16_t)((others[col * b.col_stride] ^ b_sign) - b_sign);
        sums.a += x, sums.aa += x * x, sums.b += y, sums.bb += y * y, sums.ab += x * y;
    }
    return sums;
}

RB_INLINE double rb_angle_of_sums(rb_metric metric, int64_t depth, rb_byte_sums sums) {
    rb_moments x = {(double)sums.a, (double)sums.aa}, y = {(double)sums.b, (double)sums.bb};
    return rb_exact_angle(metric, (double)depth, sums.ab, x, y);
}
