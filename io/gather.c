#include "io/gather.h"

#include "base/context.h"

enum { NEAR_CELLS = 512 }; /* reading this many adjacent entries costs as little as one */

typedef struct {
    rb_operand operand;
    rb_picks rows, cols;
    rb_view into;
    void *scratch, *raw;
} gathering;

/* Entries that lie in one cell of this grid are read together. */
static rb_shape grain_of(rb_operand operand) {
    rb_shape chunk = rb_operand_chunk(operand);
    if (chunk.rows * chunk.cols > 1) return chunk;
    return operand.transposed ? (rb_shape){NEAR_CELLS, 1} : (rb_shape){1, NEAR_CELLS};
}

int64_t rb_gather_bytes(rb_operand operand) {
    return rb_operand_reader_bytes(operand, NEAR_CELLS);
}

/* The picks from `first` on that share its grain. */
static rb_span batch_from(rb_picks picks, int64_t first, int64_t grain) {
    int64_t end = first;
    while (end < picks.count && picks.numbers[end] / grain == picks.numbers[first] / grain) end++;
    return (rb_span){first, end - first};
}

static rb_span reach_of(rb_picks picks, rb_span batch) {
    int64_t first = picks.numbers[batch.first];
    return (rb_span){first, picks.numbers[rb_end(batch) - 1] + 1 - first};
}

static rb_status read_batch(const gathering *self, rb_block batch) {
    rb_block block = {reach_of(self->rows, batch.rows), reach_of(self->cols, batch.cols)};
    const rb_source *source = self->operand.source;
    RB_TRY(source->read(source, rb_operand_stored(self->operand, block), self->raw, self->scratch));
    rb_view view = rb_operand_view(self->operand, self->raw, block);
    for (int64_t row = batch.rows.first; row < rb_end(batch.rows); row++)
        for (int64_t col = batch.cols.first; col < rb_end(batch.cols); col++) {
            rb_block entry = {{self->rows.numbers[row], 1}, {self->cols.numbers[col], 1}};
            rb_view_widen(rb_view_block(self->into, (rb_block){{row, 1}, {col, 1}}),
                          rb_view_block(view, rb_block_within(entry, block)));
        }
    return rb_stop_check(source->ctx);
}

rb_status rb_gather(rb_operand operand, rb_picks rows, rb_picks cols, double *into) {
    RB_SCOPED_MEMORY void *scratch = NULL;
    RB_TRY(rb_host_allocate(operand.source->ctx, rb_gather_bytes(operand), &scratch));
    gathering self = {operand, rows,
                      cols,    rb_view_dense(into, RB_F64, rows.count, cols.count),
                      scratch, (char *)scratch + rb_source_scratch_room(operand.source)};
    rb_shape grain = grain_of(operand);
    for (rb_span down = batch_from(rows, 0, grain.rows); down.count > 0;
         down = batch_from(rows, rb_end(down), grain.rows))
        for (rb_span across = batch_from(cols, 0, grain.cols); across.count > 0;
             across = batch_from(cols, rb_end(across), grain.cols))
            RB_TRY(read_batch(&self, (rb_block){down, across}));
    return RB_OK;
}
