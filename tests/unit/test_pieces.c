#include "check.h"

#include "base/span.h"

#include <string.h>

static void parts_tile_their_span(void) {
    rb_tiling grid = {{draw(0, 99), draw(0, 999)}, draw(1, 40), draw(1, 30)};
    int64_t next = grid.whole.first, largest = rb_tiling_part(grid, 0).count;
    for (int64_t index = 0; index < grid.parts; index++) {
        rb_span part = rb_tiling_part(grid, index);
        CHECK(part.first == next && part.count <= largest && part.count > largest - 2 * grid.grain);
        next = rb_end(part);
        CHECK(next == rb_end(grid.whole) || (next - grid.whole.first) % grid.grain == 0);
    }
    CHECK(next == rb_end(grid.whole));

    rb_span parts = {draw(0, 35), draw(0, 35)};
    int64_t total = 0;
    for (int64_t index = parts.first; index < rb_min(rb_end(parts), grid.parts); index++)
        total += rb_tiling_part(grid, index).count;
    CHECK(rb_tiling_parts(grid, parts).count == total);
}

static void pieces_cover_a_block_and_split_no_chunk(void) {
    enum { SIDE = 64 };
    int64_t piece_of_chunk[SIDE][SIDE] = {0}, covered = 0;
    bool seen[SIDE][SIDE] = {0};
    rb_block whole = {{draw(0, 31), draw(0, 32)}, {draw(0, 31), draw(0, 32)}};
    rb_shape chunk = {draw(1, 9), draw(1, 9)};
    int64_t most = draw(1, 300);
    rb_pieces pieces = rb_pieces_of(whole, chunk, most);
    for (int64_t index = 0; index < pieces.count; index++) {
        rb_block piece = rb_piece(&pieces, index);
        CHECK(rb_cells(piece) > 0 && rb_cells(piece) <= rb_max(most, chunk.rows * chunk.cols));
        CHECK(rb_cells((rb_block){rb_overlap(piece.rows, whole.rows),
                                  rb_overlap(piece.cols, whole.cols)}) == rb_cells(piece));
        for (int64_t row = piece.rows.first; row < rb_end(piece.rows); row++)
            for (int64_t col = piece.cols.first; col < rb_end(piece.cols); col++, covered++) {
                int64_t *owner = &piece_of_chunk[row / chunk.rows][col / chunk.cols];
                CHECK(!seen[row][col] && (*owner == 0 || *owner == index + 1));
                seen[row][col] = true;
                *owner = index + 1;
            }
    }
    CHECK(covered == rb_cells(whole));
}

int main(void) {
    for (int trial = 0; trial < 20000; trial++) {
        parts_tile_their_span();
        pieces_cover_a_block_and_split_no_chunk();
    }
    rb_span last = rb_share(INT64_C(1) << 40, 512, 511);
    CHECK(last.count == INT64_C(1) << 31 && rb_end(last) == INT64_C(1) << 40);
    return 0;
}
