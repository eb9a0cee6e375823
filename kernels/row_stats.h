/* What a metric needs to know about a whole row, shared by the CPU and the GPU. One thread walks a
 * row from left to right, so the statistics have the same bits however the row is cut into panels.
 */
#pragma once

#include "base/sum.h"
#include "base/view.h"
#include "kernels/invalid.h"
#include "kernels/metrics.h"

typedef struct {
    double latitude, longitude, cosine; /* the last is the latitude's */
} rb_place;

enum {
    RB_SEEN_NAN = 1,
    RB_SEEN_INFINITY = 2,
    RB_SEEN_NEGATIVE = 4,
    RB_SEEN_NON_ZERO = 8,
    RB_SEEN_CHANGE = 16, /* an entry that differs from the first */
};

/* Saved work holds these as they lie, so the layout is part of the journal's format. */
typedef struct {
    double scale; /* a power of two that brings the largest entry to between 1 and 2 */
    union {
        struct {
            rb_sum sum;    /* of the scaled entries; under RB_CENTRED it ends as their mean */
            double spread; /* their sum of squares, about 0 or the mean; it ends as 1 / the norm */
        };
        rb_place place;
    };
    double first_entry;
    double squares; /* of the prepared entries, summed just as the kernel sums a pair */
    int seen;
} rb_row_stats;

/* What an entry adds to the sum of squares about the mean, given the sum of the `count` before it.
 * This is Youngs and Cramer's update. No term is negative, so a large mean cancels nothing. */
RB_INLINE double rb_added_spread(rb_sum sum, double count, double entry) {
    double gap = fma(count, entry, -sum.high) - sum.low;
    return count > 0 ? gap * gap / (count * (count + 1)) : 0;
}

RB_INLINE void rb_stats_add_entry(rb_row_stats *stats, rb_preparation preparation, int64_t col,
                                  double entry) {
    stats->seen |= (isnan(entry) ? RB_SEEN_NAN : 0) | (isinf(entry) ? RB_SEEN_INFINITY : 0) |
                   (entry < 0 ? RB_SEEN_NEGATIVE : 0) | (entry != 0 ? RB_SEEN_NON_ZERO : 0) |
                   (entry != stats->first_entry ? RB_SEEN_CHANGE : 0);
    if (fabs(entry) * stats->scale >= 2 && isfinite(entry)) {
        double scale = ldexp(1.0, -ilogb(entry)), change = scale / stats->scale;
        stats->sum.high *= change;
        stats->sum.low *= change;
        stats->spread *= change * change;
        stats->scale = scale;
    }
    double scaled = entry * stats->scale;
    if (preparation == RB_AS_UNIT) stats->spread += scaled * scaled;
    if (preparation == RB_CENTRED)
        stats->spread += rb_added_spread(stats->sum, (double)col, scaled);
    if (preparation == RB_CENTRED || preparation == RB_AS_SHARES)
        stats->sum = rb_sum_add(stats->sum, scaled);
}

RB_INLINE rb_invalid_kind rb_why_invalid(rb_metric metric, const rb_row_stats *stats) {
    rb_preparation preparation = rb_metric_preparation(metric);
    int seen = stats->seen;
    if (seen & RB_SEEN_NAN) return RB_INVALID_NAN;
    if ((seen & RB_SEEN_INFINITY) && !rb_metric_has(metric, RB_COUNTS)) return RB_INVALID_INFINITY;
    if (preparation == RB_AS_SHARES && (seen & RB_SEEN_NEGATIVE)) return RB_INVALID_NEGATIVE;
    if ((preparation == RB_AS_UNIT || preparation == RB_AS_SHARES) && !(seen & RB_SEEN_NON_ZERO))
        return RB_INVALID_ZERO;
    return preparation == RB_CENTRED && !(seen & RB_SEEN_CHANGE) ? RB_INVALID_CONSTANT
                                                                 : RB_INVALID_KINDS;
}

/* One panel of some rows. */
typedef struct {
    rb_metric metric;
    rb_view panel;
    rb_row_stats *stats;
    int64_t first_col;       /* where the panel starts */
    int64_t depth;           /* of the whole rows */
    rb_invalid_tally *tally; /* on the device; NULL for none */
    int64_t first_row;       /* as the tally should number it */
    bool sums_moments;       /* only those, for angles.h: in `sum` and `spread` */
} rb_stats_pass;

/* Returns the kind of invalid row, for the tally. */
RB_INLINE rb_invalid_kind rb_stats_add_row(const rb_stats_pass *pass, int64_t row) {
    rb_preparation preparation = rb_metric_preparation(pass->metric);
    rb_view panel = pass->panel;
    bool is_last = pass->first_col + panel.cols == pass->depth;
    rb_row_stats stats;
    if (pass->first_col > 0) {
        stats = pass->stats[row];
    } else {
        memset(&stats, 0, sizeof stats);
        stats.scale = 0x1p1022;
        stats.first_entry = panel.cols > 0 ? rb_view_get(panel, row, 0) : 0;
    }
    for (int64_t col = 0; col < panel.cols; col++)
        rb_stats_add_entry(&stats, preparation, pass->first_col + col,
                           rb_view_get(panel, row, col));

    if (preparation == RB_AS_PLACE) { /* two columns are never cut apart */
        stats.place.latitude = stats.first_entry;
        stats.place.longitude = rb_view_get(panel, row, 1);
        stats.place.cosine = cos(stats.first_entry);
    }
    if (preparation == RB_CENTRED && is_last)
        stats.sum = rb_sum_mean(stats.sum, (double)pass->depth);
    if (rb_metric_normalises(pass->metric) && is_last) stats.spread = 1 / sqrt(stats.spread);
    pass->stats[row] = stats;
    return pass->tally && is_last ? rb_why_invalid(pass->metric, &stats) : RB_INVALID_KINDS;
}

/* An entry as the kernel takes it. A row that the metric cannot measure ends in NaN. */
RB_INLINE double rb_prepared(rb_preparation preparation, const rb_row_stats *stats, double entry) {
    switch (preparation) {
    case RB_AS_UNIT: return entry * stats->scale * stats->spread;
    case RB_CENTRED:
        if (!(stats->seen & RB_SEEN_CHANGE)) return NAN;
        return ((entry * stats->scale - stats->sum.high) - stats->sum.low) * stats->spread;
    case RB_AS_SHARES:
        return entry < 0 ? NAN : entry * stats->scale / (stats->sum.high + stats->sum.low);
    case RB_AS_TRUTHS: return isnan(entry) ? entry : (double)(entry != 0);
    default: return entry;
    }
}

/* Word number `word` of a row under RB_AS_WORDS. Past the row's end the bits are zeros. */
RB_INLINE uint64_t rb_row_bits(rb_view rows, int64_t row, int64_t word) {
    int64_t size = rb_type_size(rows.type), per_word = 8 / size;
    uint64_t bits = 0;
    for (int64_t at = 0; at < rb_min(per_word, rows.cols - word * per_word); at++) {
        const uint8_t *entry =
            (const uint8_t *)rows.data + rb_view_at(rows, row, word * per_word + at) * size;
        for (int64_t byte = 0; byte < size; byte++)
            bits |= (uint64_t)entry[byte] << 8 * (at * size + byte);
    }
    return bits;
}

/* What rounding an entry to a double leaves out. Only 64-bit integers have such a rest. */
RB_INLINE double rb_entry_rest(rb_view rows, int64_t row, int64_t col) {
    if (rows.type != RB_I64 && rows.type != RB_U64) return 0;
    uint64_t bits = ((const uint64_t *)rows.data)[rb_view_at(rows, row, col)];
    uint64_t low = bits & UINT32_MAX; /* each half is exact in a double */
    double high = rows.type == RB_I64 ? (double)(int64_t)(bits - low) : (double)(bits - low);
    return (high - rb_view_get(rows, row, col)) + (double)low;
}

/* A word of a row: of its stored bits or, if it is split, of a pair of doubles for each entry, the
 * nearest and then the rest. */
RB_INLINE uint64_t rb_row_word(rb_view rows, int64_t row, int64_t word, bool is_split) {
    if (!is_split) return rb_row_bits(rows, row, word);
    int64_t col = word / 2;
    if (col >= rows.cols) return 0;
    double part = word % 2 ? rb_entry_rest(rows, row, col) : rb_view_get(rows, row, col);
    uint64_t bits;
    memcpy(&bits, &part, sizeof bits);
    return bits;
}
