/* Ranges of rows and columns, and the ways to divide them. */
#pragma once

#include "base/common.h"

typedef struct {
    int64_t first, count;
} rb_span;

typedef struct {
    rb_span rows, cols;
} rb_block;

typedef struct {
    int64_t rows, cols;
} rb_shape;

RB_INLINE int64_t rb_end(rb_span span) {
    return span.first + span.count;
}

RB_INLINE int64_t rb_cells(rb_block block) {
    return block.rows.count * block.cols.count;
}

RB_INLINE bool rb_same_span(rb_span a, rb_span b) {
    return a.first == b.first && a.count == b.count;
}

RB_INLINE bool rb_span_contains(rb_span outer, rb_span inner) {
    return outer.first <= inner.first && rb_end(inner) <= rb_end(outer);
}

rb_span rb_overlap(rb_span a, rb_span b);
rb_block rb_block_overlap(rb_block a, rb_block b);
rb_block rb_block_of(rb_shape shape);
rb_block rb_block_transposed(rb_block block);

/* `block` in coordinates relative to the corner of `outer`. */
rb_block rb_block_within(rb_block block, rb_block outer);

/* A span divided into `parts` nearly equal parts, at multiples of `grain`. The first parts are the
 * larger ones, and the last may be empty. */
typedef struct {
    rb_span whole;
    int64_t grain, parts;
} rb_tiling;

rb_span rb_tiling_part(rb_tiling tiling, int64_t part);

/* Some parts that follow one another, as one span. Parts past the last are empty. */
rb_span rb_tiling_parts(rb_tiling tiling, rb_span parts);

/* The rows that fall to one rank when they are shared out evenly. Owning none is normal. */
rb_span rb_share(int64_t rows, int ranks, int rank);

/* A block divided into pieces in row-major order, for moving it through a buffer. */
typedef struct {
    rb_block whole;
    rb_shape origin, piece;
    int64_t across, count;
} rb_pieces;

/* Pieces are as wide as they can be, and hold at most `most_cells` cells but at least one grain.
 * Their edges lie on multiples of `grain`, so that no chunk of a file is shared by two of them. */
rb_pieces rb_pieces_of(rb_block whole, rb_shape grain, int64_t most_cells);
rb_block rb_piece(const rb_pieces *pieces, int64_t index);
