#include "ops/common/inspection.h"

#include "base/clock.h"
#include "job/signature.h"

/* For each thread at a time, which keeps its values in the core's cache. */
enum { CELLS_AT_ONCE = 16384 };

#define NOWHERE INT64_MAX

/* The first excess, numbered row by row in the whole operand. */
static int64_t find_in_block(const double *values, rb_block block, int64_t width,
                             rb_bounds bounds) {
    for (int64_t row = 0; row < block.rows.count; row++)
        for (int64_t col = 0; col < block.cols.count; col++) {
            double size = fabs(values[row * block.cols.count + col]);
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

static rb_status scan_share(rb_context *ctx, const scan *self, rb_span share, int64_t *place,
                            int64_t *cells_read) {
    RB_SCOPED_MEMORY void *values = NULL;
    RB_TRY(rb_host_allocate(ctx, self->piece_cells * (int64_t)sizeof(double), &values));
    for (int64_t at = share.first; at < rb_end(share) && *place == NOWHERE; at++) {
        rb_block block = rb_operand_stored(self->operand, rb_piece(&self->pieces, at));
        RB_TRY(rb_operand_read_doubles(self->operand, block, values, 1));
        *place = find_in_block(values, block, rb_operand_shape(self->operand).cols, self->bounds);
        *cells_read += rb_cells(block);
        RB_TRY(rb_stop_check(ctx));
    }
    return RB_OK;
}

static rb_status scan_own_part(rb_context *ctx, rb_operand operand, rb_bounds bounds,
                               int64_t *first_place, int64_t *bytes_read) {
    const rb_source *source = operand.source;
    int64_t cells = rb_max(CELLS_AT_ONCE, source->chunk.rows * source->chunk.cols);
    scan self = {operand, bounds, rb_pieces_of(rb_block_of(source->shape), source->chunk, cells),
                 cells};
    rb_span own = rb_share(self.pieces.count, ctx->world->size, ctx->world->rank);
    int64_t thread_bytes = rb_operand_reader_bytes(operand, cells) + cells * 8;
    int64_t most = ctx->memory ? rb_min(own.count, ctx->memory / thread_bytes) : own.count;
    int threads = (int)rb_clamp(most, 1, ctx->threads);

    int worst = RB_OK;
    int64_t place = NOWHERE, cells_read = 0;
#pragma omp parallel for num_threads(threads) reduction(min : place) reduction(+ : cells_read) reduction(max : worst)
    for (int thread = 0; thread < threads; thread++) {
        rb_span share = rb_tiling_part((rb_tiling){own, 1, threads}, thread);
        worst = (int)rb_max(worst, scan_share(ctx, &self, share, &place, &cells_read));
    }
    *first_place = place;
    *bytes_read += cells_read * rb_type_size(source->type);
    return (rb_status)worst;
}

rb_status rb_find_excess(rb_job *job, rb_input input, const rb_bounds *bounds, rb_excess *excess) {
    rb_operand operand = job->inputs[input];
    int64_t place = NOWHERE;
    rb_status status = RB_OK;
    if (bounds) {
        double started = rb_now();
        status = scan_own_part(job->ctx, operand, *bounds, &place, &job->beforehand.bytes_read);
        job->beforehand.read_seconds += rb_now() - started;
    }
    RB_TRY(rb_world_agree(job->ctx->world, status));
    rb_world_reduce(job->ctx->world, &place, 1, RB_MIN_INT64);
    *excess = (rb_excess){0};
    if (place == NOWHERE) return RB_OK;
    int64_t width = rb_operand_shape(operand).cols;
    *excess = (rb_excess){true, place / width, place % width};
    rb_block entry = {{excess->row, 1}, {excess->col, 1}};
    return rb_world_agree(job->ctx->world,
                          rb_operand_read_doubles(operand, entry, &excess->value, 1));
}

rb_status rb_job_derive(rb_job *job, rb_input input, rb_derivation derivation) {
    rb_operand *inputs = job->inputs;
    bool is_shared = inputs[RB_A].source == inputs[RB_B].source;
    rb_status status = rb_operand_derive(job->ctx, &inputs[input], derivation);
    if (is_shared) inputs[RB_B].source = inputs[RB_A].source;
    job->params.a_type = inputs[RB_A].source->type;
    job->params.b_type = inputs[RB_B].source->type;
    return rb_world_agree(job->ctx->world, status);
}

rb_status rb_inspect_integers(rb_job *job, bool subtracts_means) {
    static const rb_bounds exact = {0x1p53 - 1, 0x1p53 - 1};
    bool has_wide_integers = false;
    for (rb_input input = RB_A, last = rb_job_has_one_operand(job) ? RB_A : RB_B; input <= last;
         input++) {
        rb_type type = job->inputs[input].source->type;
        rb_excess excess;
        RB_TRY(
            rb_find_excess(job, input, type == RB_I64 || type == RB_U64 ? &exact : NULL, &excess));
        has_wide_integers |= excess.is_found;
        /* Where each row's mean is subtracted, any other constant may go first. */
        if (excess.is_found && subtracts_means)
            RB_TRY(rb_job_derive(job, input, RB_LESS_FIRST_ENTRY));
    }
    if (!has_wide_integers) return RB_OK;
    job->params.splits_integers = !subtracts_means;
    return rb_world_agree(job->ctx->world,
                          rb_signature_add(job->ctx, &job->signature, RB_FORMULA " of differences",
                                           "exact for 64-bit integers"));
}
