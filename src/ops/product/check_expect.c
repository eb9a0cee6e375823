/* What the result should be: a few whole rows and columns, and its product with a
 * random vector (Freivalds's check), which sees every entry at the cost of reading it. */
#include "ops/product/check_region.h"

#include <tgmath.h>

enum { PATCH_COLS = 128 };

/* The entries' errors meet random signs, so by Hoeffding's inequality they add up to more than this
 * many times their 2-norm less than once in 10^13 rows. */
enum { DEVIATIONS = 8 };

static const double *row_of(rb_view values, int64_t row) {
    return (const double *)values.data + row * values.row_stride;
}

#define real double
#define NAMED(name) name##_double
#define FACTORS region->double_factors
#include "ops/product/check_sums_generic.h"

#define real rb_wide
#define NAMED(name) name##_wide
#define FACTORS region->wide_factors
#include "ops/product/check_sums_generic.h"

#define CALL(name, ...)                                                                            \
    (region->needs_wide ? name##_wide(region, __VA_ARGS__) : name##_double(region, __VA_ARGS__))

void rb_region_set_factor(const rb_region *region, int factor, int64_t at, rb_wide value) {
    region->wide_factors[factor][at] = value;
    region->double_factors[factor][at] = (double)value;
}

static void add_row(const rb_region *region, rb_input side, const double *values, int64_t place) {
    const rb_side *own = &region->sides[side], *other = &region->sides[!side];
    double spread = own->stats[place].spread;
    for (int line = 0; line < RB_LINES; line++) {
        rb_reference part =
            CALL(sum_pair, values, spread, other->line_values + line * region->depth.count,
                 other->stats[other->lines[line] - other->span.first].spread);
        own->against_lines[place * RB_LINES + line].value += part.value;
        own->against_lines[place * RB_LINES + line].size += part.size;
    }
    if (side == RB_A) CALL(probe_row, values, spread, &region->probe_rows[place]);
}

void rb_expect_add(const rb_region *region, rb_input side, rb_view values, int64_t first) {
    int64_t place = first - region->sides[side].span.first;
#pragma omp parallel for num_threads(region->threads)
    for (int64_t row = 0; row < values.rows; row++)
        add_row(region, side, row_of(values, row), place + row);
    if (side != RB_B) return;
#pragma omp parallel for num_threads(region->threads)
    for (int64_t left = 0; left < values.cols; left += PATCH_COLS)
        for (int64_t top = 0; top < values.rows; top += RB_PROBE_BAND_ROWS) {
            rb_block patch = {{top, rb_min(RB_PROBE_BAND_ROWS, values.rows - top)},
                              {left, rb_min(PATCH_COLS, values.cols - left)}};
            CALL(probe_patch, rb_view_block(values, patch), place + top,
                 region->probe_columns + left);
        }
}

void rb_expect_weigh(const rb_region *region) {
    for (int64_t at = 0; at < region->depth.count; at++) {
        rb_probe_column column = region->probe_columns[at];
        rb_wide weight = region->wide_factors[RB_WEIGHT][at];
        rb_wide likely = fmin(column.norm1, DEVIATIONS * sqrt(column.squares));
        rb_region_set_factor(region, RB_PROBED, at, weight * column.probed);
        rb_region_set_factor(region, RB_LIKELY_NORM, at, fabs(weight) * likely);
        rb_region_set_factor(region, RB_FULL_NORM, at, fabs(weight) * column.norm1);
    }
}
