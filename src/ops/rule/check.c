/* --verify for a rule. A few sampled rows of A ("lines") are tested against all of B, one pair and
 * one node at a time, with no join, no grids and no narrow lanes. Their pairs and records must
 * match exactly. */
#include "ops/rule/kernel.h"

#include "base/emitted.h"
#include "base/memory.h"
#include "sinks/pairs/merge.h"
#include "verify/list_file.h"

typedef struct {
    const rb_job *job;
    int threads;
    rb_reading reading;
    rb_list_file file; /* not open under --count */
    rb_operand operands[2];
    int64_t lines[RB_LINES], counts[RB_LINES];

    rb_span band;             /* the rows of B that are in memory */
    double *line_rows, *rows; /* the sampled rows of A, and the band of B */
    bool *is_kept;            /* for each row of the band */
    rb_number *values;        /* one for each thread and node */
    char *records;            /* the expected one, and the stored one */
} rule_check;

static void take_buffers(rule_check *self, rb_arena *arena) {
    RB_TAKE(arena, self->line_rows, RB_LINES * rb_job_width(self->job, RB_A));
    RB_TAKE(arena, self->rows, self->reading.most_cells);
    RB_TAKE(arena, self->is_kept, self->reading.most_cells);
    RB_TAKE(arena, self->values, (int64_t)self->threads * rb_rule_of(self->job)->node_count);
    RB_TAKE(arena, self->records, 2 * rb_wide_record_bytes(self->job));
}

static void evaluate(const rule_check *self, rb_program program, int line, int64_t col,
                     rb_number *values) {
    const double *a = self->line_rows + line * rb_job_width(self->job, RB_A);
    const double *b = self->rows + (col - self->band.first) * rb_job_width(self->job, RB_B);
    const rb_rule_row rows[] = {{a, self->lines[line], self->operands[RB_A].as_bits},
                                {b, col, self->operands[RB_B].as_bits}};
    rb_rule_evaluate(rb_rule_of(self->job), program, rows, values);
}

static rb_status fail_pair(rb_context *ctx, int64_t row, int64_t col, const char *fault) {
    return rb_fail_with(ctx, RB_ERROR_VERIFY, "the pair (%" PRId64 ", %" PRId64 ") %s", row, col,
                        fault);
}

static rb_status judge_record(const rule_check *self, int line, int64_t col, int64_t place) {
    const rb_rule *rule = rb_rule_of(self->job);
    const rb_source *stored = self->file.records.source;
    if (!stored) return RB_OK;
    char *want = self->records, *got = want + rb_wide_record_bytes(self->job);
    bool fits = true;
    evaluate(self, RB_EMIT, line, col, self->values);
    for (int at = 0; at < rule->emitted_count; at++)
        fits &= rb_store_emitted(want, stored->type, at, self->values[rule->emitted[at]],
                                 rule->nodes[rule->emitted[at]].is_real);
    RB_TRY(stored->read(stored, (rb_block){{place, 1}, {0, rule->emitted_count}}, got, NULL));
    if (fits && memcmp(want, got, rule->emitted_count * rb_type_size(stored->type)) == 0)
        return RB_OK;
    return fail_pair(self->job->ctx, self->lines[line], col, "has a wrong record");
}

/* Checks a sampled row's stored pairs within the band, and clears `is_kept` for each. */
static rb_status judge_listed(const rule_check *self, int line) {
    rb_pair pairs[RB_MOST_READ_PAIRS];
    rb_span found;
    RB_TRY(rb_list_file_find(&self->file, self->lines[line], self->band, &found));
    for (rb_span part = found; part.first < rb_end(found); part.first += part.count) {
        part.count = rb_end(found) - part.first;
        RB_TRY(rb_list_file_read(&self->file, &part, pairs));
        for (int64_t at = 0; at < part.count; at++) {
            int64_t col = pairs[at].col, place = col - self->band.first;
            if (place < 0 || place >= self->band.count || !self->is_kept[place])
                return fail_pair(self->job->ctx, pairs[at].row, col,
                                 "is listed, but the rule does not keep it");
            self->is_kept[place] = false;
            RB_TRY(judge_record(self, line, col, part.first + at));
        }
    }
    return RB_OK;
}

static rb_status judge_line(rule_check *self, int line) {
    const rb_rule *rule = rb_rule_of(self->job);
#pragma omp parallel for num_threads(self->threads)
    for (int thread = 0; thread < self->threads; thread++) {
        rb_number *values = self->values + (int64_t)thread * rule->node_count;
        rb_span share = rb_share(self->band.count, self->threads, thread);
        for (int64_t place = share.first; place < rb_end(share); place++) {
            evaluate(self, RB_KEEP, line, self->band.first + place, values);
            self->is_kept[place] = values[rule->keep].whole != 0;
        }
    }
    if (self->file.indices.source) RB_TRY(judge_listed(self, line));
    for (int64_t place = 0; place < self->band.count; place++) {
        if (self->is_kept[place] && self->file.indices.source)
            return fail_pair(self->job->ctx, self->lines[line], self->band.first + place,
                             "is missing");
        self->counts[line] += self->is_kept[place];
    }
    return RB_OK;
}

static rb_status read_rows(const rule_check *self, rb_input input, rb_span rows, double *into) {
    return rb_reading_read(&self->reading, self->operands[input],
                           (rb_block){rows, {0, rb_job_width(self->job, input)}}, into);
}

static rb_status check_lines(rule_check *self, const rb_check *check) {
    const rb_job *job = check->job;
    bool has_lines;
    RB_TRY(rb_list_file_start(&self->file, check, self->lines, &has_lines));
    if (!has_lines) return RB_OK;
    for (int line = 0; line < RB_LINES; line++)
        RB_TRY(read_rows(self, RB_A, (rb_span){self->lines[line], 1},
                         self->line_rows + line * rb_job_width(job, RB_A)));
    rb_walk bands = rb_reading_bands(&self->reading, self->operands[RB_B], (rb_span){0, job->n},
                                     (rb_span){0, rb_max(1, rb_job_width(job, RB_B))});
    while (rb_walk_next(&bands)) {
        self->band = bands.block.rows;
        RB_TRY(read_rows(self, RB_B, self->band, self->rows));
        for (int line = 0; line < RB_LINES; line++) RB_TRY(judge_line(self, line));
    }
    for (int line = 0; line < RB_LINES && check->result->count == 0; line++)
        RB_TRY(rb_judge_count(check, line, self->counts[line], self->counts[line]));
    return RB_OK;
}

rb_status rb_check_rule(rb_check *check) {
    check->has_no_values = true;
    const rb_job *job = check->job;
    rule_check self = {job, check->resources->threads,
                       rb_reading_of(job, (rb_operand){0}, check->resources)};
    self.reading.most_cells = rb_max(self.reading.most_cells, job->k);
    for (rb_input input = RB_A; input <= RB_B; input++)
        self.operands[input] = rb_operand_exact(job->inputs[input]);
    RB_SCOPED(rb_arena_free) rb_arena arena = {0};
    take_buffers(&self, &arena);
    RB_TRY(rb_arena_allocate(job->ctx, &arena));
    take_buffers(&self, &arena);
    rb_status status = check_lines(&self, check);
    rb_list_file_close(&self.file);
    return status;
}
