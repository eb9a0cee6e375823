#include "ops/pairwise/measurer.h"

#include "base/memory.h"

#include <stdlib.h>

_Static_assert(2 * (sizeof(rb_plain_row) + RB_LINES * sizeof(rb_plain_sums)) <=
                   RB_BYTES_PER_SIDE_ROW,
               "the sides fit their share of the memory");

static void take_buffers(rb_measurer *self, rb_arena *arena) {
    for (rb_input input = RB_A; input <= RB_B; input++) {
        RB_TAKE(arena, self->sides[input].rows, self->reading.most_side);
        RB_TAKE(arena, self->sides[input].sums, RB_LINES * self->reading.most_side);
    }
    RB_TAKE(arena, self->line_entries, RB_LINES * self->reading.most_depth);
    RB_TAKE(arena, self->values, self->reading.most_cells);
    RB_TAKE(arena, self->spare, self->reading.most_cells);
}

rb_status rb_measurer_open(rb_measurer *self, const rb_check *check) {
    const rb_job *job = check->job;
    *self = (rb_measurer){job, rb_reading_of(job, (rb_operand){0}, check->resources),
                          check->resources->threads};
    for (rb_input input = RB_A; input <= RB_B; input++)
        self->sides[input].operand =
            rb_metric_preparation(job->params.metric) == RB_AS_WORDS || job->params.splits_integers
                ? rb_operand_exact(job->inputs[input])
                : job->inputs[input];
    rb_arena size = {0};
    take_buffers(self, &size);
    RB_TRY(rb_host_allocate(check->job->ctx, size.used, &self->memory));
    take_buffers(self, &(rb_arena){.memory = self->memory});
    return RB_OK;
}

void rb_measurer_close(rb_measurer *self) {
    free(self->memory);
}

static rb_pieces depths_of(const rb_measurer *self) {
    return rb_reading_depths(&self->reading, (rb_span){0, self->job->k});
}

static rb_status scan_rows(rb_measurer *self, rb_operand operand, rb_span span,
                           rb_plain_row *rows) {
    memset(rows, 0, span.count * sizeof *rows);
    operand.as_bits = false;
    rb_pieces depths = depths_of(self);
    for (int64_t part = 0; part < depths.count; part++) {
        rb_span depth = rb_piece(&depths, part).cols;
        rb_pieces bands = rb_reading_bands(&self->reading, operand, span, depth);
        for (int64_t band = 0; band < bands.count; band++) {
            rb_block block = rb_piece(&bands, band);
            rb_view values;
            RB_TRY(rb_reading_read(&self->reading, operand, block, self->values, &values));
#pragma omp parallel for num_threads(self->threads) if (values.rows > 1)
            for (int64_t row = 0; row < values.rows; row++)
                rb_plain_scan(&rows[block.rows.first - span.first + row],
                              self->values + row * values.cols, depth);
        }
    }
    return RB_OK;
}

rb_status rb_measurer_take_side(rb_measurer *self, rb_input input, rb_span span) {
    rb_measured_side *side = &self->sides[input];
    if (span.first == side->span.first && span.count == side->span.count) return RB_OK;
    side->span = span;
    return scan_rows(self, side->operand, span, side->rows);
}

rb_status rb_measurer_take_lines(rb_measurer *self, rb_input input, const int64_t *numbers) {
    rb_measured_lines *lines = &self->lines[input];
    const rb_measured_side *side = &self->sides[input];
    for (int line = 0; line < RB_LINES; line++) {
        rb_span row = {lines->numbers[line] = numbers[line], 1};
        if (rb_overlap(row, side->span).count > 0)
            lines->rows[line] = side->rows[row.first - side->span.first];
        else
            RB_TRY(scan_rows(self, side->operand, row, &lines->rows[line]));
    }
    return RB_OK;
}

static rb_plain_part part_of(const rb_measurer *self, rb_input input, const rb_plain_row *row,
                             const double *entries) {
    rb_operand operand = self->sides[input].operand;
    return (rb_plain_part){row, entries, operand.as_bits ? operand.source->type : RB_F64};
}

static void measure_band(rb_measurer *self, rb_input input, rb_block band) {
    const rb_measured_side *side = &self->sides[input];
    int64_t depth = band.cols.count, first = band.rows.first - side->span.first;
#pragma omp parallel for collapse(2) num_threads(self->threads)
    for (int64_t row = 0; row < band.rows.count; row++)
        for (int line = 0; line < RB_LINES; line++)
            rb_plain_add(self->job, &side->sums[(first + row) * RB_LINES + line],
                         part_of(self, input, &side->rows[first + row], self->values + row * depth),
                         part_of(self, !input, &self->lines[!input].rows[line],
                                 self->line_entries + line * depth),
                         depth);
}

rb_status rb_measurer_measure(rb_measurer *self, rb_input input) {
    const rb_measured_side *side = &self->sides[input];
    memset(side->sums, 0, side->span.count * RB_LINES * sizeof *side->sums);
    rb_pieces depths = depths_of(self);
    rb_view unused;
    for (int64_t part = 0; part < depths.count; part++) {
        rb_span depth = rb_piece(&depths, part).cols;
        for (int line = 0; line < RB_LINES; line++)
            RB_TRY(rb_reading_read(&self->reading, self->sides[!input].operand,
                                   (rb_block){{self->lines[!input].numbers[line], 1}, depth},
                                   self->line_entries + line * depth.count, &unused));
        rb_pieces bands = rb_reading_bands(&self->reading, side->operand, side->span, depth);
        for (int64_t band = 0; band < bands.count; band++) {
            rb_block block = rb_piece(&bands, band);
            RB_TRY(rb_reading_read(&self->reading, side->operand, block, self->values, &unused));
            measure_band(self, input, block);
        }
    }
    return RB_OK;
}

rb_plain_value rb_measurer_value(const rb_measurer *self, rb_input input, int64_t row, int line) {
    const rb_measured_side *side = &self->sides[input];
    int64_t place = row - side->span.first;
    return rb_plain_finish(self->job, side->sums[place * RB_LINES + line], &side->rows[place],
                           &self->lines[!input].rows[line]);
}
