#include "ops/convert.h"

#include "base/arena.h"
#include "base/memory.h"
#include "engine/shared_output.h"
#include "io/file.h"

#include <stdlib.h>

#define PIECE_BYTES (8 * RB_MIB)
#define TURNED_ROWS 2048 /* in a piece, so that neither the reads nor the writes are short */

static rb_status check_paths(const rb_source *source, const rb_output *output) {
    if (!rb_source_uses(source, output->path) && !rb_source_uses(source, output->partial_path))
        return RB_OK;
    return rb_fail("writing %s would replace the input %s; choose another name", output->path,
                   source->path);
}

/* Gives the block as people see it, in `spare`. */
static void *turn(rb_type type, rb_block *block, const char *stored, char *spare) {
    int64_t size = rb_type_size(type), rows = block->rows.count, cols = block->cols.count;
    for (int64_t col = 0; col < cols; col++)
        for (int64_t row = 0; row < rows; row++)
            memcpy(spare + (col * rows + row) * size, stored + (row * cols + col) * size, size);
    *block = rb_block_turned(*block);
    return spare;
}

static rb_status copy_share(const rb_world *world, const rb_source *source, rb_output *output,
                            const rb_dataset *dataset) {
    int64_t size = rb_type_size(source->type);
    int64_t cells = rb_max(PIECE_BYTES / size, source->chunk.rows * source->chunk.cols);
    int64_t scratch_bytes = rb_round_up(source->scratch_bytes, RB_ARENA_ALIGNMENT);
    rb_shape grain = source->is_turned ? (rb_shape){TURNED_ROWS, 4} : source->chunk;
    rb_pieces pieces = rb_pieces_of(rb_block_of(source->shape), grain, cells);
    rb_span share = rb_share(pieces.count, world->size, world->rank);
    void *scratch;
    RB_TRY(rb_host_allocate(scratch_bytes + 2 * cells * size, &scratch));
    char *buffer = (char *)scratch + scratch_bytes;
    rb_status status = RB_OK;
    for (int64_t index = share.first; index < rb_end(share) && status == RB_OK; index++) {
        rb_block block = rb_piece(&pieces, index);
        status = source->read(source, block, buffer, scratch);
        const void *seen =
            source->is_turned ? turn(source->type, &block, buffer, buffer + cells * size) : buffer;
        if (status == RB_OK) status = rb_output_write(output, dataset, block, seen);
    }
    free(scratch);
    return status == RB_OK ? rb_output_finish(output) : status;
}

static rb_status copy(const rb_world *world, const rb_source *source, rb_output *output,
                      const rb_dataset *dataset) {
    RB_TRY(rb_world_agree(world, copy_share(world, source, output, dataset)));
    return rb_shared_output_commit(world, output);
}

rb_status rb_import(const rb_world *world, const rb_source *source, rb_output *output,
                    const char *name, const char *command_line) {
    rb_dataset dataset = {name, source->shape, source->type};
    RB_TRY(RB_ON_FIRST_RANK(world, check_paths(source, output)));
    RB_TRY(rb_shared_output_create(world, output, &(rb_skeleton){&dataset, 1, command_line}));
    return copy(world, source, output, &dataset);
}

rb_status rb_export_raw(const rb_world *world, const rb_source *source, rb_output *output) {
    rb_dataset dataset = {.shape = rb_source_seen(source), .type = source->type};
    int64_t bytes = rb_cells(rb_block_of(source->shape)) * rb_type_size(source->type);
    RB_TRY(RB_ON_FIRST_RANK(world, check_paths(source, output)));
    RB_TRY(RB_ON_FIRST_RANK(world, rb_output_create_bare(output, bytes)));
    RB_TRY(rb_world_agree(world, rb_output_open(output)));
    return copy(world, source, output, &dataset);
}
