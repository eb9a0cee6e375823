/* The inner loops of check_expect.c, which includes this twice: for `real` as double and as long
 * double. It also defines NAMED(), and FACTORS as the region's factors of that type. */

RB_VECTORISED static rb_reference NAMED(sum_pair)(const rb_region *region, const double *x,
                                                  real x_spread, const double *y, real y_spread) {
    const real *weights = FACTORS[RB_WEIGHT];
    int64_t depth = region->depth.count;
    real value = 0, size = 0;
#pragma omp simd reduction(+ : value, size)
    for (int64_t at = 0; at < depth; at++) {
        value += weights[at] * x[at] * y[at];
        size += fabs(weights[at]) * (fabs(x[at]) + x_spread) * (fabs(y[at]) + y_spread);
    }
    return (rb_reference){value, size};
}

/* Adds a band of B's rows, of at most PATCH_COLS columns, to the probe's sums. `place` is the index
 * of its first row in the region. */
RB_VECTORISED static void NAMED(probe_patch)(const rb_region *region, rb_view values, int64_t place,
                                             rb_probe_column *columns) {
    real probed[PATCH_COLS] = {0}, norm1[PATCH_COLS] = {0}, squares[PATCH_COLS] = {0};
    for (int64_t row = 0; row < values.rows; row++) {
        rb_row_summary stats = region->sides[RB_B].stats[place + row];
        real factor = region->probe[place + row];
        const double *line = row_of(values, row);
        for (int64_t at = 0; at < values.cols; at++) {
            real size = (real)fabs(line[at]) + stats.spread;
            probed[at] += line[at] * factor;
            norm1[at] += size;
            squares[at] += size * size;
        }
    }
    for (int64_t at = 0; at < values.cols; at++) {
        columns[at].probed += probed[at];
        columns[at].norm1 += norm1[at];
        columns[at].squares += squares[at];
    }
}

RB_VECTORISED static void NAMED(probe_row)(const rb_region *region, const double *line, real spread,
                                           rb_probe_row *sums) {
    const real *probed = FACTORS[RB_PROBED], *likely = FACTORS[RB_LIKELY_NORM],
               *full = FACTORS[RB_FULL_NORM];
    real value = 0, likely_size = 0, full_size = 0;
#pragma omp simd reduction(+ : value, likely_size, full_size)
    for (int64_t at = 0; at < region->depth.count; at++) {
        value += line[at] * probed[at];
        likely_size += (fabs(line[at]) + spread) * likely[at];
        full_size += (fabs(line[at]) + spread) * full[at];
    }
    sums->value += value;
    sums->likely_size += likely_size;
    sums->full_size += full_size;
}

#undef real
#undef NAMED
#undef FACTORS
