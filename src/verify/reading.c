#include "verify/reading.h"

#include "base/context.h"
#include "base/random.h"

/* Blocks of this depth and size stay in the cache. Only a file's chunks call for more. */
enum { USUAL_DEPTH = 2048, USUAL_CELLS = 1 << 21, MOST_SIDE = 1 << 18 };

/* The sides, the depth, the blocks and the readers each get a fifth of the memory. Within that,
 * blocks are made of whole chunks. */
rb_reading rb_reading_of(const rb_job *job, rb_operand result, const rb_resources *resources) {
    rb_reading self = {job->ctx};
    rb_shape a = rb_operand_chunk(job->inputs[RB_A]), b = rb_operand_chunk(job->inputs[RB_B]);
    rb_shape chunk = {rb_max(a.rows, b.rows), rb_max(a.cols, b.cols)};
    int64_t fifth = resources->host_bytes / 5, longest = rb_max(job->rows.count, job->n);
    self.most_side = rb_clamp(rb_min(fifth / RB_BYTES_PER_SIDE_ROW, longest), 1, MOST_SIDE);

    int64_t cells = rb_min(fifth / RB_BYTES_PER_CELL, longest * rb_max(longest, job->k));
    cells = rb_min(cells, rb_max(USUAL_CELLS, resources->threads * chunk.rows * chunk.cols));
    int64_t depth = rb_max(chunk.cols, rb_min(USUAL_DEPTH, cells / chunk.rows));
    depth = rb_clamp(rb_min(depth, fifth / RB_BYTES_PER_DEPTH), 1, job->k);
    self.depth_grain = chunk.cols <= depth ? chunk.cols : 1;
    self.most_depth = depth;
    self.most_cells = rb_max(cells, rb_max(depth, self.most_side));

    const rb_operand operands[] = {job->inputs[RB_A], job->inputs[RB_B], job->init, result};
    int64_t reader_bytes = 1;
    for (int i = 0; i < RB_COUNT(operands); i++)
        if (operands[i].source)
            reader_bytes =
                rb_max(reader_bytes, rb_operand_reader_bytes(operands[i], self.most_cells));
    self.readers = (int)rb_clamp(fifth / reader_bytes, 1, resources->threads);
    return self;
}

bool rb_walk_next(rb_walk *walk) {
    if (walk->next == walk->pieces.count) return false;
    walk->block = rb_piece(&walk->pieces, walk->next++);
    return true;
}

rb_walk rb_reading_depths(const rb_reading *self, rb_span depth) {
    return (rb_walk){rb_pieces_of((rb_block){{0, 1}, depth}, (rb_shape){1, self->depth_grain},
                                  self->most_depth)};
}

rb_walk rb_reading_bands(const rb_reading *self, rb_operand operand, rb_span rows, rb_span cols) {
    int64_t chunk_rows = rb_operand_chunk(operand).rows;
    rb_shape grain = {chunk_rows * cols.count <= self->most_cells ? chunk_rows : 1, 1};
    return (rb_walk){rb_pieces_of((rb_block){rows, cols}, grain, self->most_cells)};
}

rb_status rb_reading_read(const rb_reading *self, rb_operand operand, rb_block block,
                          double *buffer) {
    RB_TRY(rb_stop_check(self->ctx));
    return rb_operand_read_doubles(operand, block, buffer, self->readers);
}

void rb_choose_lines(rb_span span, uint64_t key, int64_t *lines) {
    for (int line = 0; line < RB_LINES; line++) {
        double place = (line + rb_random_fraction(key, line)) / RB_LINES * (double)span.count;
        lines[line] = span.first + rb_min((int64_t)place, span.count - 1);
    }
}
