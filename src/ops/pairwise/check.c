/* Checks a matrix of distances, whole or condensed, a region at a time. A few rows and columns of
 * each are recomputed, and every other entry must be a number, or not, as its rows imply. */
#include "ops/pairwise/measurer.h"

#include "base/random.h"
#include "ops/pairwise/groups.h"
#include "ops/pairwise/kernel.h"
#include "sinks/matrix.h"

static rb_status judge_entry(const rb_measurer *self, int64_t row, int64_t col, double got,
                             rb_verdict *verdict) {
    const rb_job *job = self->job;
    for (int line = 0; line < RB_LINES; line++) {
        if (self->lines[RB_A].numbers[line] == row)
            return rb_plain_judge(job, rb_measurer_value(self, RB_B, col, line), row, col, got,
                                  verdict);
        if (self->lines[RB_B].numbers[line] == col)
            return rb_plain_judge(job, rb_measurer_value(self, RB_A, row, line), row, col, got,
                                  verdict);
    }
    const rb_measured_side *a = &self->sides[RB_A], *b = &self->sides[RB_B];
    rb_plain_kind kind =
        rb_plain_kind_of(job, &a->rows[row - a->span.first], &b->rows[col - b->span.first]);
    if (kind != RB_IS_NUMBER)
        return rb_plain_judge(job, (rb_plain_value){kind}, row, col, got, verdict);
    bool is_plausible = rb_metric_has(job->params.metric, RB_SIMILARITY) ? isfinite(got) : got >= 0;
    return is_plausible ? RB_OK
                        : rb_fail_entry(self->job->ctx, row, col, got, "a value of this metric");
}

/* The columns of a block that the result holds for a row. */
static rb_span stored_cols(const rb_job *job, rb_block block, int64_t row) {
    return rb_job_is_upper(job) ? rb_overlap(block.cols, (rb_span){row + 1, job->n}) : block.cols;
}

static rb_status read_band(const rb_measurer *self, rb_operand result, rb_block band) {
    const rb_job *job = self->job;
    rb_view unused;
    if (!rb_job_is_upper(job)) {
        band.rows.first -= job->rows.first;
        return rb_reading_read(&self->reading, result, band, self->values, &unused);
    }
    for (int64_t row = band.rows.first; row < rb_end(band.rows); row++) {
        rb_span cols = stored_cols(job, band, row);
        if (cols.count == 0) break;
        rb_block stored = {{rb_condensed_place(job->n, row, cols.first), cols.count}, {0, 1}};
        int64_t at = (row - band.rows.first) * band.cols.count + cols.first - band.cols.first;
        RB_TRY(rb_reading_read(&self->reading, result, stored, self->values + at, &unused));
    }
    return RB_OK;
}

static rb_status judge_band(const rb_measurer *self, rb_block band, rb_verdict *verdict) {
    bool is_wrong = false;
    double worst_error = verdict->worst_error, worst_share = verdict->worst_share;
#pragma omp parallel for num_threads(self->threads) reduction(max                                  \
                                                              : worst_error, worst_share)          \
    reduction(|                                                                                    \
              : is_wrong)
    for (int64_t row = band.rows.first; row < rb_end(band.rows); row++) {
        rb_verdict own = {worst_error, worst_share};
        const double *line = self->values + (row - band.rows.first) * band.cols.count;
        rb_span cols = stored_cols(self->job, band, row);
        for (int64_t col = cols.first; col < rb_end(cols); col++) {
            if (judge_entry(self, row, col, line[col - band.cols.first], &own) == RB_OK) continue;
            is_wrong = true;
            break;
        }
        worst_error = own.worst_error;
        worst_share = own.worst_share;
    }
    *verdict = (rb_verdict){worst_error, worst_share};
    return is_wrong ? RB_ERROR_VERIFY : RB_OK;
}

static rb_status check_region(rb_measurer *self, rb_operand result, rb_block region, uint64_t key,
                              rb_verdict *verdict) {
    region.cols = stored_cols(self->job, region, region.rows.first);
    if (region.cols.count == 0) return RB_OK;
    for (rb_input input = RB_A; input <= RB_B; input++) {
        rb_span span = input == RB_A ? region.rows : region.cols;
        int64_t lines[RB_LINES];
        rb_choose_lines(span, rb_random(key, input), lines);
        RB_TRY(rb_measurer_take_side(self, input, span));
        RB_TRY(rb_measurer_take_lines(self, input, lines));
    }
    RB_TRY(rb_measurer_measure(self, RB_A));
    RB_TRY(rb_measurer_measure(self, RB_B));
    rb_pieces bands = rb_reading_bands(&self->reading, result, region.rows, region.cols);
    for (int64_t band = 0; band < bands.count; band++) {
        RB_TRY(read_band(self, result, rb_piece(&bands, band)));
        RB_TRY(judge_band(self, rb_piece(&bands, band), verdict));
    }
    return RB_OK;
}

rb_status rb_check_distances(rb_check *check) {
    const rb_job *job = check->job;
    rb_operand result = {0};
    rb_measurer self;
    rb_status status = rb_measurer_open(&self, check);
    if (status == RB_OK) status = rb_check_open(check, 0, &result);
    rb_span rows =
        rb_tiling_part((rb_tiling){job->rows, 1, check->world->size}, check->world->rank);
    rb_shape side = {self.reading.most_side, self.reading.most_side};
    rb_pieces regions = rb_pieces_of((rb_block){rows, {0, job->n}}, side, 1);
    uint64_t key = rb_random(check->key, check->world->rank);
    for (int64_t index = 0; index < regions.count && status == RB_OK; index++)
        status = check_region(&self, result, rb_piece(&regions, index), rb_random(key, index),
                              &check->verdict);
    rb_source_close(result.source);
    rb_measurer_close(&self);
    return status;
}

static rb_status recompute_band(rb_measurer *self, rb_recomputing *rows) {
    RB_TRY(rb_measurer_take_side(self, RB_B, rows->band));
    RB_TRY(rb_measurer_measure(self, RB_B));
    rb_selection selection = self->job->params.selection;
    int64_t own_group = 0, *groups = (void *)self->values;
    if (selection.has_groups) RB_TRY(rb_groups_read(self->job, RB_B, rows->band, groups));
    for (int line = 0; line < RB_LINES; line++) {
        int64_t row = rows->rows[line];
        if (selection.has_groups)
            RB_TRY(rb_groups_read(self->job, RB_A, (rb_span){row, 1}, &own_group));
        for (int64_t col = rows->band.first; col < rb_end(rows->band); col++) {
            bool is_left_out =
                (selection.is_upper ? col <= row : selection.one_operand && col == row) ||
                (selection.has_groups && groups[col - rows->band.first] == own_group);
            RB_TRY(rows->visit(rows, line, col,
                               is_left_out ? (rb_plain_value){RB_IS_NAN}
                                           : rb_measurer_value(self, RB_B, col, line)));
        }
    }
    return RB_OK;
}

rb_status rb_recompute_distances(rb_check *check, rb_recomputing *rows) {
    rb_measurer self;
    rb_status status = rb_measurer_open(&self, check);
    if (status == RB_OK) status = rb_measurer_take_lines(&self, RB_A, rows->rows);
    rows->spare = self.spare;
    for (int64_t first = 0; status == RB_OK && first < check->job->n; first += rows->band.count) {
        rows->band = (rb_span){first, rb_min(self.reading.most_side, check->job->n - first)};
        status = recompute_band(&self, rows);
    }
    rb_measurer_close(&self);
    return status;
}
