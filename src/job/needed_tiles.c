#include "job/needed_tiles.h"

/* The numbers of the zones that a span reaches into. */
static rb_span zones_under(rb_zones zones, rb_span span) {
    int64_t first = (span.first - zones.all.first) / zones.size;
    return (rb_span){first, rb_ceil_div(rb_end(span) - zones.all.first, zones.size) - first};
}

rb_span rb_needed_cols(const rb_needed_tiles *needed, rb_block block) {
    rb_span none = {block.cols.first, 0};
    if (rb_cells(block) == 0) return none;
    rb_span rows = zones_under(needed->rows, block.rows);
    rb_span cols = zones_under(needed->cols, block.cols);
    int64_t first = INT64_MAX, last = -1, words = rb_needed_line_words(needed);
    for (int64_t word = cols.first / 64; 64 * word < rb_end(cols); word++) {
        rb_span own = rb_overlap(cols, (rb_span){64 * word, 64});
        uint64_t any = 0;
        for (int64_t row = rows.first; row < rb_end(rows); row++)
            any |= needed->bits[row * words + word];
        any &= UINT64_MAX >> (64 - own.count) << own.first % 64;
        if (any) first = rb_min(first, 64 * word + __builtin_ctzll(any));
        if (any) last = 64 * word + 63 - __builtin_clzll(any);
    }
    if (last < 0) return none;
    int64_t start = rb_zone(needed->cols, first).first;
    return rb_overlap(block.cols, (rb_span){start, rb_end(rb_zone(needed->cols, last)) - start});
}
