#include "ops/common/scan.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/stop.h"

#include <stdio.h>
#include <stdlib.h>

/* For each thread at a time, which keeps its values in the core's cache. */
enum { CELLS_AT_ONCE = 16384 };

#define NOWHERE INT64_MAX

/* The first excess, numbered row by row in the whole operand. */
static int64_t find_in_block(rb_view values, rb_block block, int64_t width, rb_bounds bounds) {
    for (int64_t row = 0; row < values.rows; row++)
        for (int64_t col = 0; col < values.cols; col++) {
            double size = fabs(((const double *)values.data)[row * values.cols + col]);
            bool is_in_column = block.cols.first + col == bounds.column;
            if (size > (is_in_column ? bounds.in_column : bounds.elsewhere) && isfinite(size))
                return (block.rows.first + row) * width + block.cols.first + col;
        }
    return NOWHERE;
}

typedef struct {
    rb_operand operand;
    rb_bounds bounds;
    rb_pieces pieces; /* of the source */
    int64_t piece_cells;
} scan;

static rb_status scan_share(const scan *self, rb_span share, int64_t *place, int64_t *cells_read) {
    void *memory;
    RB_TRY(rb_host_allocate(self->piece_cells * (int64_t)sizeof(double), &memory));
    rb_status status = RB_OK;
    for (int64_t at = share.first; at < rb_end(share) && !status && *place == NOWHERE; at++) {
        rb_block block = rb_operand_stored(self->operand, rb_piece(&self->pieces, at));
        rb_view values = rb_view_dense(memory, RB_F64, block.rows.count, block.cols.count);
        status = rb_operand_read_doubles(self->operand, block, values, 1);
        if (status != RB_OK) break;
        *place = find_in_block(values, block, rb_operand_shape(self->operand).cols, self->bounds);
        *cells_read += rb_cells(block);
        status = rb_stop_check();
    }
    free(memory);
    return status;
}

static rb_status scan_own_part(const rb_scanner *scanner, rb_operand operand, rb_bounds bounds,
                               int64_t *first_place, int64_t *bytes_read) {
    const rb_source *source = operand.source;
    int64_t cells = rb_max(CELLS_AT_ONCE, source->chunk.rows * source->chunk.cols);
    scan self = {operand, bounds, rb_pieces_of(rb_block_of(source->shape), source->chunk, cells),
                 cells};
    rb_span own = rb_share(self.pieces.count, scanner->world->size, scanner->world->rank);
    int64_t thread_bytes = rb_operand_reader_bytes(operand, cells) + cells * 8;
    int64_t most = scanner->memory ? rb_min(own.count, scanner->memory / thread_bytes) : own.count;
    int threads = (int)rb_clamp(most, 1, scanner->threads);

    char failure[RB_MESSAGE_BYTES] = "";
    rb_status worst = RB_OK;
    int64_t place = NOWHERE, cells_read = 0;
#pragma omp parallel for num_threads(threads) reduction(min : place) reduction(+ : cells_read)
    for (int thread = 0; thread < threads; thread++) {
        rb_span share = rb_tiling_part((rb_tiling){own, 1, threads}, thread);
        rb_status status = scan_share(&self, share, &place, &cells_read);
        if (status == RB_OK) continue;
#pragma omp critical
        {
            worst = status;
            snprintf(failure, sizeof failure, "%s", rb_message());
        }
    }
    *first_place = place;
    *bytes_read += cells_read * rb_type_size(source->type);
    return worst == RB_OK ? RB_OK : rb_fail_with(worst, "%s", failure);
}

rb_status rb_find_excess(const rb_scanner *scanner, rb_job *job, rb_input input,
                         const rb_bounds *bounds, rb_excess *excess) {
    rb_operand operand = job->inputs[input];
    int64_t place = NOWHERE;
    rb_status status = RB_OK;
    if (bounds) {
        double started = rb_now();
        status = scan_own_part(scanner, operand, *bounds, &place, &job->beforehand.bytes_read);
        job->beforehand.read_seconds += rb_now() - started;
    }
    RB_TRY(rb_world_agree(scanner->world, status));
    rb_world_reduce(scanner->world, &place, 1, RB_MIN_INT64);
    *excess = (rb_excess){0};
    if (place == NOWHERE) return RB_OK;
    int64_t width = rb_operand_shape(operand).cols;
    *excess = (rb_excess){true, place / width, place % width};
    rb_block entry = {{excess->row, 1}, {excess->col, 1}};
    return rb_world_agree(
        scanner->world,
        rb_operand_read_doubles(operand, entry, rb_view_dense(&excess->value, RB_F64, 1, 1), 1));
}
