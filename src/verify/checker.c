#include "verify/checker.h"

#include "base/memory.h"
#include "io/hdf5_source.h"

#include <stdlib.h>

/* What take_buffers() needs for each, rounded up. */
enum { BYTES_PER_SIDE_ROW = 512, BYTES_PER_DEPTH = 208, BYTES_PER_CELL = 16 };

/* Blocks of this depth and size stay in the cache. Only a file's chunks call for more. */
enum { USUAL_DEPTH = 2048, USUAL_CELLS = 1 << 21, MOST_SIDE = 1 << 18 };

static void take_buffers(rb_checker *self, rb_arena *arena) {
    rb_region *region = &self->region;
    int64_t side = self->most_side, depth = region->most_depth;
#define TAKE(pointer, count)                                                                       \
    ((pointer) = rb_arena_take(arena, (count) * (int64_t)sizeof *(pointer)))
    for (rb_input input = RB_A; input <= RB_B; input++) {
        TAKE(region->sides[input].facts, side);
        TAKE(region->sides[input].line_values, RB_LINES * depth);
        TAKE(region->sides[input].against_lines, RB_LINES * side);
    }
    for (int factor = 0; factor < RB_FACTORS; factor++) {
        TAKE(region->wide_factors[factor], depth);
        TAKE(region->double_factors[factor], depth);
    }
    TAKE(region->probe, side);
    TAKE(region->probe_columns, depth);
    TAKE(region->probe_rows, side);
    TAKE(self->surveys, side);
    TAKE(self->totals, side);
    TAKE(self->values, self->most_cells);
    TAKE(self->init_values, self->most_cells);
}

/* The sides, the depth, the blocks and the readers each get a fifth of the memory. Within that,
 * blocks are made of whole chunks. */
static void choose_sizes(rb_checker *self, const rb_resources *resources) {
    const rb_job *job = self->region.job;
    rb_shape a = rb_operand_chunk(job->inputs[RB_A]), b = rb_operand_chunk(job->inputs[RB_B]);
    rb_shape chunk = {rb_max(a.rows, b.rows), rb_max(a.cols, b.cols)};
    int64_t fifth = resources->host_bytes / 5, longest = rb_max(job->rows.count, job->n);
    self->most_side = rb_clamp(rb_min(fifth / BYTES_PER_SIDE_ROW, longest), 1, MOST_SIDE);

    int64_t cells = rb_min(fifth / BYTES_PER_CELL, longest * rb_max(longest, job->k));
    cells = rb_min(cells, rb_max(USUAL_CELLS, resources->threads * chunk.rows * chunk.cols));
    int64_t depth = rb_max(chunk.cols, rb_min(USUAL_DEPTH, cells / chunk.rows));
    depth = rb_clamp(rb_min(depth, fifth / BYTES_PER_DEPTH), 1, job->k);
    self->depth_grain = chunk.cols <= depth ? chunk.cols : 1;
    self->region.most_depth = depth;
    self->most_cells = rb_max(cells, rb_max(depth, self->most_side));

    const rb_operand operands[] = {job->inputs[RB_A], job->inputs[RB_B], job->init, self->result};
    int64_t reader_bytes = 1;
    for (int i = 0; i < RB_COUNT(operands); i++)
        if (operands[i].source)
            reader_bytes =
                rb_max(reader_bytes, rb_operand_reader_bytes(operands[i], self->most_cells));
    self->readers = (int)rb_clamp(fifth / reader_bytes, 1, resources->threads);
}

rb_status rb_checker_open(rb_checker *self, const char *result_path,
                          const rb_resources *resources) {
    RB_TRY(rb_hdf5_source_open(result_path, self->region.job->dataset, RB_FIND_MATRIX,
                               &self->result.source));
    choose_sizes(self, resources);
    rb_arena size = {0};
    take_buffers(self, &size);
    RB_TRY(rb_host_allocate(size.used, &self->memory));
    take_buffers(self, &(rb_arena){.memory = self->memory});
    return RB_OK;
}

void rb_checker_close(rb_checker *self) {
    free(self->memory);
    rb_source_close(self->result.source);
}

rb_pieces rb_checker_depths(const rb_checker *self) {
    rb_grid shares = {{0, self->region.job->k}, self->depth_grain, self->world->size};
    return rb_pieces_of((rb_block){{0, 1}, rb_grid_part(shares, self->world->rank)},
                        (rb_shape){1, self->depth_grain}, self->region.most_depth);
}

rb_pieces rb_checker_bands(const rb_checker *self, rb_operand operand, rb_span rows, rb_span cols) {
    int64_t chunk_rows = rb_operand_chunk(operand).rows;
    rb_shape grain = {chunk_rows * cols.count <= self->most_cells ? chunk_rows : 1, 1};
    return rb_pieces_of((rb_block){rows, cols}, grain, self->most_cells);
}

rb_status rb_checker_read(const rb_checker *self, rb_operand operand, rb_block block,
                          double *buffer, rb_view *values) {
    *values = rb_view_dense(buffer, RB_F64, block.rows.count, block.cols.count);
    return rb_operand_read_doubles(operand, block, *values, self->readers);
}

void rb_checker_sum_over_ranks(const rb_checker *self, void *sums, int64_t bytes) {
    rb_world_reduce(self->world, sums, (int)(bytes / (int64_t)sizeof(rb_wide)), RB_SUM_LONG_DOUBLE);
}
