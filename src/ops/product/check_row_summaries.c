/* A first pass over the inputs: which rows are finite and, under --center, their means. */
#include "ops/product/checker.h"

static void sum_band(rb_checker *self, const rb_side *side, rb_view values, int64_t first) {
    bool centred = self->region.job->params.centred;
#pragma omp parallel for num_threads(self->region.threads)
    for (int64_t row = 0; row < values.rows; row++) {
        int64_t place = first + row - side->span.first;
        rb_row_sums sums = self->row_sums[place];
        for (int64_t at = 0; at < values.cols; at++) {
            double value = ((const double *)values.data)[row * values.cols + at];
            if (!isfinite(value)) {
                sums.not_finite = 1;
            } else if (centred) {
                rb_wide offset = (rb_wide)value - side->stats[place].mean.high;
                sums.sum += offset;
                sums.squares += offset * offset;
            }
        }
        self->row_sums[place] = sums;
    }
}

static rb_status sum_own_part(rb_checker *self, rb_input input) {
    const rb_job *job = self->region.job;
    const rb_side *side = &self->region.sides[input];
    rb_operand operand = job->inputs[input];
    rb_view values;
    if (!job->params.centred && !rb_type_is_float(operand.source->type)) return RB_OK;
    if (job->params.centred && job->k > 0) {
        RB_TRY(rb_reading_read(&self->reading, operand, (rb_block){side->span, {0, 1}},
                               self->values, &values));
        for (int64_t row = 0; row < values.rows; row++)
            side->stats[row].mean.high = isfinite(self->values[row]) ? self->values[row] : 0;
    }
    rb_pieces depths = rb_checker_depths(self);
    for (int64_t part = 0; part < depths.count; part++) {
        rb_pieces bands =
            rb_reading_bands(&self->reading, operand, side->span, rb_piece(&depths, part).cols);
        for (int64_t band = 0; band < bands.count; band++) {
            rb_block block = rb_piece(&bands, band);
            RB_TRY(rb_reading_read(&self->reading, operand, block, self->values, &values));
            sum_band(self, side, values, block.rows.first);
        }
    }
    return RB_OK;
}

rb_status rb_checker_summarise_rows(rb_checker *self, rb_input input) {
    const rb_side *side = &self->region.sides[input];
    int64_t rows = side->span.count, k = rb_max(self->region.job->k, 1);
    memset(side->stats, 0, rows * sizeof *side->stats);
    memset(self->row_sums, 0, rows * sizeof *self->row_sums);
    RB_TRY(rb_world_agree(self->world, sum_own_part(self, input)));
    rb_checker_sum_over_ranks(self, self->row_sums, rows * (int64_t)sizeof *self->row_sums);
    for (int64_t row = 0; row < rows; row++) {
        rb_wide pivot = side->stats[row].mean.high, offset = self->row_sums[row].sum / k;
        double high = (double)(pivot + offset);
        side->stats[row] = (rb_row_summary){.finite = false};
        if (self->row_sums[row].not_finite != 0) continue;
        side->stats[row] = (rb_row_summary){
            .finite = true,
            .mean = {high, (double)((pivot - high) + offset)},
            .spread = (double)sqrtl(fmaxl(0, self->row_sums[row].squares / k - offset * offset)),
        };
    }
    return RB_OK;
}
