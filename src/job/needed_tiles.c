#include "job/needed_tiles.h"

/* The numbers of the zones that a span reaches into. */
static rb_span zones_under(rb_zones zones, rb_span span) {
    int64_t first = (span.first - zones.all.first) / zones.size;
    return (rb_span){first, rb_ceil_div(rb_end(span) - zones.all.first, zones.size) - first};
}

/* The first zone among `cols` that is needed by some of `rows`, or by none; else their end. */
static int64_t find_zone(const rb_needed_tiles *needed, rb_span rows, rb_span cols,
                         bool is_needed) {
    int64_t words = rb_needed_line_words(needed);
    for (int64_t zone = cols.first; zone < rb_end(cols); zone = rb_round_down(zone + 64, 64)) {
        uint64_t any = 0;
        for (int64_t row = rows.first; row < rb_end(rows); row++)
            any |= needed->bits[row * words + zone / 64];
        uint64_t fitting = (is_needed ? any : ~any) >> zone % 64;
        if (fitting) return rb_min(zone + __builtin_ctzll(fitting), rb_end(cols));
    }
    return rb_end(cols);
}

rb_span rb_needed_run(const rb_needed_tiles *needed, rb_block block) {
    if (rb_cells(block) == 0) return (rb_span){block.cols.first, 0};
    rb_span rows = zones_under(needed->rows, block.rows);
    rb_span cols = zones_under(needed->cols, block.cols);
    int64_t first = find_zone(needed, rows, cols, true), size = needed->cols.size;
    int64_t end = find_zone(needed, rows, (rb_span){first, rb_end(cols) - first}, false);
    return rb_overlap(block.cols,
                      (rb_span){needed->cols.all.first + first * size, (end - first) * size});
}

rb_span rb_needed_cols(const rb_needed_tiles *needed, rb_block block, int64_t *loaded) {
    rb_span run = rb_needed_run(needed, block), all = {run.count ? run.first : block.cols.first, 0};
    for (*loaded = 0; run.count > 0; run = rb_next_needed_run(needed, block, run)) {
        all.count = rb_end(run) - all.first;
        *loaded = needed->allows_gaps ? *loaded + run.count : all.count;
    }
    return all;
}
