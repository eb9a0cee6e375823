/* Which parts of a result can matter, where an operation knows that most cannot. The rows and the
 * columns are cut into zones, and each pair of zones has a bit. */
#pragma once

#include "base/span.h"

typedef struct {
    rb_span all;
    int64_t size; /* of each but the last */
} rb_zones;

typedef struct {
    rb_zones rows, cols;
    uint64_t *bits; /* a line of whole words for each zone of rows; NULL if everything can matter */
    bool allows_gaps; /* the operation can do without the rows of B between those that it needs */
} rb_needed_tiles;

static inline int64_t rb_zone_count(rb_zones zones) {
    return rb_ceil_div(zones.all.count, zones.size);
}

static inline rb_span rb_zone(rb_zones zones, int64_t number) {
    return rb_overlap((rb_span){zones.all.first + number * zones.size, zones.size}, zones.all);
}

static inline int64_t rb_needed_line_words(const rb_needed_tiles *needed) {
    return rb_ceil_div(rb_zone_count(needed->cols), 64);
}

/* The first unbroken run of a block's columns that can matter; empty if there is none. */
rb_span rb_needed_run(const rb_needed_tiles *needed, rb_block block);

/* The next after `run`. */
static inline rb_span rb_next_needed_run(const rb_needed_tiles *needed, rb_block block,
                                         rb_span run) {
    block.cols = (rb_span){rb_end(run), rb_end(block.cols) - rb_end(run)};
    return rb_needed_run(needed, block);
}

/* The columns from the first run to the last, and how many of them must be loaded. */
rb_span rb_needed_cols(const rb_needed_tiles *needed, rb_block block, int64_t *loaded);
