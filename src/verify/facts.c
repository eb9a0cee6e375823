/* A first pass over the inputs: which rows are finite and, under --center, their means. */
#include "verify/checker.h"

static void survey_band(rb_checker *self, const rb_side *side, rb_view values, int64_t first) {
    bool centred = self->region.job->recipe.centred;
#pragma omp parallel for num_threads(self->region.threads)
    for (int64_t row = 0; row < values.rows; row++) {
        int64_t place = first + row - side->span.first;
        rb_row_survey survey = self->surveys[place];
        for (int64_t at = 0; at < values.cols; at++) {
            double value = ((const double *)values.data)[row * values.cols + at];
            if (!isfinite(value)) {
                survey.not_finite = 1;
            } else if (centred) {
                rb_wide offset = (rb_wide)value - side->facts[place].mean.high;
                survey.sum += offset;
                survey.squares += offset * offset;
            }
        }
        self->surveys[place] = survey;
    }
}

static rb_status survey_own_part(rb_checker *self, rb_input input) {
    const rb_job *job = self->region.job;
    const rb_side *side = &self->region.sides[input];
    rb_operand operand = job->inputs[input];
    rb_view values;
    if (!job->recipe.centred && !rb_type_is_float(operand.source->type)) return RB_OK;
    if (job->recipe.centred && job->k > 0) {
        RB_TRY(rb_reading_read(&self->reading, operand, (rb_block){side->span, {0, 1}},
                               self->values, &values));
        for (int64_t row = 0; row < values.rows; row++)
            side->facts[row].mean.high = isfinite(self->values[row]) ? self->values[row] : 0;
    }
    rb_pieces depths = rb_checker_depths(self);
    for (int64_t part = 0; part < depths.count; part++) {
        rb_pieces bands =
            rb_reading_bands(&self->reading, operand, side->span, rb_piece(&depths, part).cols);
        for (int64_t band = 0; band < bands.count; band++) {
            rb_block block = rb_piece(&bands, band);
            RB_TRY(rb_reading_read(&self->reading, operand, block, self->values, &values));
            survey_band(self, side, values, block.rows.first);
        }
    }
    return RB_OK;
}

rb_status rb_checker_find_facts(rb_checker *self, rb_input input) {
    const rb_side *side = &self->region.sides[input];
    int64_t rows = side->span.count, k = rb_max(self->region.job->k, 1);
    memset(side->facts, 0, rows * sizeof *side->facts);
    memset(self->surveys, 0, rows * sizeof *self->surveys);
    RB_TRY(rb_world_agree(self->world, survey_own_part(self, input)));
    rb_checker_sum_over_ranks(self, self->surveys, rows * (int64_t)sizeof *self->surveys);
    for (int64_t row = 0; row < rows; row++) {
        rb_wide pivot = side->facts[row].mean.high, offset = self->surveys[row].sum / k;
        double high = (double)(pivot + offset);
        side->facts[row] = (rb_row_summary){.finite = false};
        if (self->surveys[row].not_finite != 0) continue;
        side->facts[row] = (rb_row_summary){
            .finite = true,
            .mean = {high, (double)((pivot - high) + offset)},
            .spread = (double)sqrtl(fmaxl(0, self->surveys[row].squares / k - offset * offset)),
        };
    }
    return RB_OK;
}
