/* Checks a matrix of distances, whole or condensed, a region at a time. A few rows and columns of
 * each are recomputed, and every other entry must be a number, or not, as its rows imply. */
#include "ops/pairwise/plain.h"

#include "base/random.h"
#include "ops/pairwise/groups.h"
#include "ops/pairwise/kernel.h"
#include "sinks/matrix.h"

/* Up to `most_side` rows of A or of B. */
typedef struct {
    rb_operand operand;
    rb_span span;
    rb_plain_row *rows;
    rb_plain_sums *sums; /* span.count x RB_LINES: each row against the other side's lines */
} measured_side;

/* The sampled rows of A or of B. */
typedef struct {
    int64_t numbers[RB_LINES];
    rb_plain_row rows[RB_LINES];
} measured_lines;

/* Recomputes a few whole rows, or columns, of a block of distances. */
typedef struct {
    const rb_job *job;
    rb_reading reading;
    int threads;
    measured_side sides[2];
    measured_lines lines[2];
    double *line_entries;
    double *values, *spare; /* most_cells each */
    rb_arena arena;
} measurer;

_Static_assert(2 * (sizeof(rb_plain_row) + RB_LINES * sizeof(rb_plain_sums)) <=
                   RB_BYTES_PER_SIDE_ROW,
               "the sides fit their share of the memory");

static void take_buffers(measurer *self, rb_arena *arena) {
    for (rb_input input = RB_A; input <= RB_B; input++) {
        RB_TAKE(arena, self->sides[input].rows, self->reading.most_side);
        RB_TAKE(arena, self->sides[input].sums, RB_LINES * self->reading.most_side);
    }
    RB_TAKE(arena, self->line_entries, RB_LINES * self->reading.most_depth);
    RB_TAKE(arena, self->values, self->reading.most_cells);
    RB_TAKE(arena, self->spare, self->reading.most_cells);
}

static rb_status open_measurer(measurer *self, const rb_check *check) {
    const rb_job *job = check->job;
    *self = (measurer){job, rb_reading_of(job, (rb_operand){0}, check->resources),
                       check->resources->threads};
    for (rb_input input = RB_A; input <= RB_B; input++)
        self->sides[input].operand =
            rb_metric_preparation(job->params.metric) == RB_AS_WORDS || job->params.splits_integers
                ? rb_operand_exact(job->inputs[input])
                : job->inputs[input];
    take_buffers(self, &self->arena);
    RB_TRY(rb_arena_allocate(job->ctx, &self->arena));
    take_buffers(self, &self->arena);
    return RB_OK;
}

static void close_measurer(measurer *self) {
    rb_arena_free(&self->arena);
}

static rb_walk depths_of(const measurer *self) {
    return rb_reading_depths(&self->reading, (rb_span){0, self->job->k});
}

static rb_status scan_rows(measurer *self, rb_operand operand, rb_span span, rb_plain_row *rows) {
    memset(rows, 0, span.count * sizeof *rows);
    operand.as_bits = false;
    for (rb_walk part = depths_of(self); rb_walk_next(&part);) {
        rb_span depth = part.block.cols;
        rb_walk bands = rb_reading_bands(&self->reading, operand, span, depth);
        while (rb_walk_next(&bands)) {
            rb_block block = bands.block;
            RB_TRY(rb_reading_read(&self->reading, operand, block, self->values));
#pragma omp parallel for num_threads(self->threads) if (block.rows.count > 1)
            for (int64_t row = 0; row < block.rows.count; row++)
                rb_plain_scan(&rows[block.rows.first - span.first + row],
                              self->values + row * block.cols.count, depth);
        }
    }
    return RB_OK;
}

static rb_status take_side(measurer *self, rb_input input, rb_span span) {
    measured_side *side = &self->sides[input];
    if (rb_same_span(span, side->span)) return RB_OK;
    side->span = span;
    return scan_rows(self, side->operand, span, side->rows);
}

static rb_status take_lines(measurer *self, rb_input input, const int64_t *numbers) {
    measured_lines *lines = &self->lines[input];
    const measured_side *side = &self->sides[input];
    for (int line = 0; line < RB_LINES; line++) {
        rb_span row = {lines->numbers[line] = numbers[line], 1};
        if (rb_overlap(row, side->span).count > 0)
            lines->rows[line] = side->rows[row.first - side->span.first];
        else
            RB_TRY(scan_rows(self, side->operand, row, &lines->rows[line]));
    }
    return RB_OK;
}

static rb_plain_part part_of(const measurer *self, rb_input input, const rb_plain_row *row,
                             const double *entries) {
    rb_operand operand = self->sides[input].operand;
    return (rb_plain_part){row, entries, operand.as_bits ? operand.source->type : RB_F64};
}

static void measure_band(measurer *self, rb_input input, rb_block band) {
    const measured_side *side = &self->sides[input];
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

/* Measures every row of one side against the lines of the other. */
static rb_status measure_side(measurer *self, rb_input input) {
    const measured_side *side = &self->sides[input];
    memset(side->sums, 0, side->span.count * RB_LINES * sizeof *side->sums);
    for (rb_walk part = depths_of(self); rb_walk_next(&part);) {
        rb_span depth = part.block.cols;
        for (int line = 0; line < RB_LINES; line++)
            RB_TRY(rb_reading_read(&self->reading, self->sides[!input].operand,
                                   (rb_block){{self->lines[!input].numbers[line], 1}, depth},
                                   self->line_entries + line * depth.count));
        rb_walk bands = rb_reading_bands(&self->reading, side->operand, side->span, depth);
        while (rb_walk_next(&bands)) {
            RB_TRY(rb_reading_read(&self->reading, side->operand, bands.block, self->values));
            measure_band(self, input, bands.block);
        }
    }
    return RB_OK;
}

static rb_plain_value measured_value(const measurer *self, rb_input input, int64_t row, int line) {
    const measured_side *side = &self->sides[input];
    int64_t place = row - side->span.first;
    return rb_plain_finish(self->job, side->sums[place * RB_LINES + line], &side->rows[place],
                           &self->lines[!input].rows[line]);
}

static rb_status judge_entry(const measurer *self, int64_t row, int64_t col, double got,
                             rb_verdict *verdict) {
    const rb_job *job = self->job;
    for (int line = 0; line < RB_LINES; line++) {
        if (self->lines[RB_A].numbers[line] == row)
            return rb_plain_judge(job, measured_value(self, RB_B, col, line), row, col, got,
                                  verdict);
        if (self->lines[RB_B].numbers[line] == col)
            return rb_plain_judge(job, measured_value(self, RB_A, row, line), row, col, got,
                                  verdict);
    }
    const measured_side *a = &self->sides[RB_A], *b = &self->sides[RB_B];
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

static rb_status read_band(const measurer *self, rb_operand result, rb_block band) {
    const rb_job *job = self->job;
    if (!rb_job_is_upper(job)) {
        band.rows.first -= job->rows.first;
        return rb_reading_read(&self->reading, result, band, self->values);
    }
    for (int64_t row = band.rows.first; row < rb_end(band.rows); row++) {
        rb_span cols = stored_cols(job, band, row);
        if (cols.count == 0) break;
        rb_block stored = {{rb_condensed_place(job->n, row, cols.first), cols.count}, {0, 1}};
        int64_t at = (row - band.rows.first) * band.cols.count + cols.first - band.cols.first;
        RB_TRY(rb_reading_read(&self->reading, result, stored, self->values + at));
    }
    return RB_OK;
}

static rb_status judge_band(const measurer *self, rb_block band, rb_verdict *verdict) {
    bool is_wrong = false;
    double error = verdict->worst_error, share = verdict->worst_share;
#pragma omp parallel for num_threads(self->threads) reduction(max : error, share, is_wrong)
    for (int64_t row = band.rows.first; row < rb_end(band.rows); row++) {
        rb_verdict own = {error, share};
        const double *line = self->values + (row - band.rows.first) * band.cols.count;
        rb_span cols = stored_cols(self->job, band, row);
        for (int64_t col = cols.first; col < rb_end(cols); col++) {
            if (judge_entry(self, row, col, line[col - band.cols.first], &own) == RB_OK) continue;
            is_wrong = true;
            break;
        }
        error = own.worst_error;
        share = own.worst_share;
    }
    *verdict = (rb_verdict){error, share};
    return is_wrong ? RB_ERROR_VERIFY : RB_OK;
}

static rb_status check_region(measurer *self, rb_operand result, rb_block region, uint64_t key,
                              rb_verdict *verdict) {
    region.cols = stored_cols(self->job, region, region.rows.first);
    if (region.cols.count == 0) return RB_OK;
    for (rb_input input = RB_A; input <= RB_B; input++) {
        rb_span span = input == RB_A ? region.rows : region.cols;
        int64_t lines[RB_LINES];
        rb_choose_lines(span, rb_random(key, input), lines);
        RB_TRY(take_side(self, input, span));
        RB_TRY(take_lines(self, input, lines));
    }
    RB_TRY(measure_side(self, RB_A));
    RB_TRY(measure_side(self, RB_B));
    rb_walk bands = rb_reading_bands(&self->reading, result, region.rows, region.cols);
    while (rb_walk_next(&bands)) {
        RB_TRY(read_band(self, result, bands.block));
        RB_TRY(judge_band(self, bands.block, verdict));
    }
    return RB_OK;
}

rb_status rb_check_distances(rb_check *check) {
    const rb_job *job = check->job;
    RB_SCOPED(close_measurer) measurer self;
    RB_TRY(open_measurer(&self, check));
    RB_SCOPED(rb_check_close) rb_operand result;
    RB_TRY(rb_check_open(check, 0, &result));
    rb_span rows =
        rb_tiling_part((rb_tiling){job->rows, 1, check->world->size}, check->world->rank);
    rb_shape side = {self.reading.most_side, self.reading.most_side};
    rb_pieces regions = rb_pieces_of((rb_block){rows, {0, job->n}}, side, 1);
    uint64_t key = rb_random(check->key, check->world->rank);
    for (int64_t index = 0; index < regions.count; index++)
        RB_TRY(check_region(&self, result, rb_piece(&regions, index), rb_random(key, index),
                            &check->verdict));
    return RB_OK;
}

static rb_status recompute_band(measurer *self, rb_recomputing *rows) {
    RB_TRY(take_side(self, RB_B, rows->band));
    RB_TRY(measure_side(self, RB_B));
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
                                           : measured_value(self, RB_B, col, line)));
        }
    }
    return RB_OK;
}

rb_status rb_recompute_distances(rb_check *check, rb_recomputing *rows) {
    RB_SCOPED(close_measurer) measurer self;
    RB_TRY(open_measurer(&self, check));
    RB_TRY(take_lines(&self, RB_A, rows->rows));
    rows->spare = self.spare;
    for (int64_t first = 0; first < check->job->n; first += rows->band.count) {
        rows->band = (rb_span){first, rb_min(self.reading.most_side, check->job->n - first)};
        RB_TRY(recompute_band(&self, rows));
    }
    return RB_OK;
}
