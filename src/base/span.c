#include "base/span.h"

rb_span rb_overlap(rb_span a, rb_span b) {
    int64_t first = rb_max(a.first, b.first);
    return (rb_span){first, rb_max(0, rb_min(rb_end(a), rb_end(b)) - first)};
}

rb_block rb_block_overlap(rb_block a, rb_block b) {
    return (rb_block){rb_overlap(a.rows, b.rows), rb_overlap(a.cols, b.cols)};
}

rb_block rb_block_of(rb_shape shape) {
    return (rb_block){{0, shape.rows}, {0, shape.cols}};
}

rb_block rb_block_transposed(rb_block block) {
    return (rb_block){block.cols, block.rows};
}

rb_block rb_block_within(rb_block block, rb_block outer) {
    block.rows.first -= outer.rows.first;
    block.cols.first -= outer.cols.first;
    return block;
}

rb_span rb_tiling_part(rb_tiling tiling, int64_t part) {
    int64_t grains = rb_ceil_div(tiling.whole.count, tiling.grain);
    int64_t share = grains / tiling.parts, spare = grains % tiling.parts;
    int64_t first = part * share + rb_min(part, spare), end = first + share + (part < spare);
    first = rb_min(first * tiling.grain, tiling.whole.count);
    end = rb_min(end * tiling.grain, tiling.whole.count);
    return (rb_span){tiling.whole.first + first, end - first};
}

rb_span rb_tiling_parts(rb_tiling tiling, rb_span parts) {
    int64_t first = rb_tiling_part(tiling, parts.first).first;
    return (rb_span){first, rb_tiling_part(tiling, rb_end(parts)).first - first};
}

rb_span rb_share(int64_t rows, int ranks, int rank) {
    return rb_tiling_part((rb_tiling){{0, rows}, 1, ranks}, rank);
}

rb_pieces rb_pieces_of(rb_block whole, rb_shape grain, int64_t most_cells) {
    rb_pieces pieces = {.whole = whole};
    if (rb_cells(whole) == 0) return pieces;
    pieces.origin = (rb_shape){rb_round_down(whole.rows.first, grain.rows),
                               rb_round_down(whole.cols.first, grain.cols)};
    int64_t width = rb_end(whole.cols) - pieces.origin.cols;
    int64_t height = rb_end(whole.rows) - pieces.origin.rows;
    if (whole.cols.count * grain.rows <= most_cells)
        pieces.piece = (rb_shape){rb_round_down(most_cells / whole.cols.count, grain.rows), width};
    else
        pieces.piece = (rb_shape){
            grain.rows, rb_max(grain.cols, rb_round_down(most_cells / grain.rows, grain.cols))};
    pieces.across = rb_ceil_div(width, pieces.piece.cols);
    pieces.count = pieces.across * rb_ceil_div(height, pieces.piece.rows);
    return pieces;
}

rb_block rb_piece(const rb_pieces *pieces, int64_t index) {
    rb_shape size = pieces->piece;
    rb_span rows = {pieces->origin.rows + index / pieces->across * size.rows, size.rows};
    rb_span cols = {pieces->origin.cols + index % pieces->across * size.cols, size.cols};
    return (rb_block){rb_overlap(rows, pieces->whole.rows), rb_overlap(cols, pieces->whole.cols)};
}
