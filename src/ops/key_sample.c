/* Estimates how many of a join's pairs have equal keys, and how long its sorted groups are. */
#include "ops/key_sample.h"

#include <stdlib.h>

enum { MOST_ROWS = 1024, MOST_RUNS = 16, MOST_RUN_CELLS = 8192 };
enum { MOST_PROBES = 256, SHORT_GROUP = 4096 };

/* Fewer pairs than this take little time even if all are tested. */
#define LEAST_PAIRS 1e9

typedef struct {
    const rb_job *job;
    rb_number *values; /* one for each node */
    double *rows;      /* of one run */
    int64_t keys[2][MOST_ROWS], key_counts[2];
} sample;

static rb_status read_keys(const sample *self, rb_input input, rb_span rows, int64_t *keys) {
    const rb_rule *rule = &self->job->rule;
    rb_operand operand = rb_operand_exact(self->job->inputs[input]);
    int64_t width = rb_job_width(self->job, input);
    if (rows.count * width > 0)
        RB_TRY(rb_operand_read_doubles(operand, (rb_block){rows, {0, width}},
                                       rb_view_dense(self->rows, RB_F64, rows.count, width), 1));
    for (int64_t at = 0; at < rows.count; at++) {
        rb_rule_row row = {self->rows + at * width, rows.first + at, operand.as_bits};
        rb_rule_evaluate(rule, input == RB_A ? RB_KEY_OF_A : RB_KEY_OF_B, (rb_rule_row[]){row, row},
                         self->values);
        keys[at] = self->values[rule->keys[input]].whole;
    }
    return RB_OK;
}

/* Each read decodes whole chunks, so tall ones get fewer. */
static int places_to_read(const sample *self, rb_input input, rb_span rows, int most) {
    return (int)rb_clamp(rows.count / rb_operand_chunk(self->job->inputs[input]).rows / 8, 1, most);
}

/* The runs of B lie between those of A. Neighbours in sorted data share keys far more often than
 * other rows do. */
static rb_status sample_side(sample *self, rb_input input, rb_span rows) {
    int runs = places_to_read(self, input, rows, MOST_RUNS);
    int64_t width = rb_max(rb_job_width(self->job, input), 1);
    int64_t height = rb_clamp(MOST_RUN_CELLS / width, 1, MOST_ROWS / runs);
    for (int run = 0; run < runs; run++) {
        rb_span part = rb_share(rows.count, 2 * runs, 2 * run + (input == RB_B));
        part = (rb_span){rows.first + part.first, rb_min(part.count, height)};
        RB_TRY(read_keys(self, input, part, self->keys[input] + self->key_counts[input]));
        self->key_counts[input] += part.count;
    }
    return RB_OK;
}

/* Doubles the length for as long as the key recurs that far from one of the probes. */
static rb_status find_longest_group(const sample *self, int64_t *longest) {
    rb_span rows = self->job->cols;
    int probes = places_to_read(self, RB_B, rows, MOST_PROBES);
    int64_t length = SHORT_GROUP;
    for (int probe = 0; probe < probes; probe++) {
        int64_t row = rows.first + rb_share(rows.count, probes, probe).first, key, other;
        RB_TRY(read_keys(self, RB_B, (rb_span){row, 1}, &key));
        for (; row + length < rb_end(rows); length *= 2) {
            RB_TRY(read_keys(self, RB_B, (rb_span){row + length, 1}, &other));
            if (other != key) break;
        }
    }
    *longest = length > SHORT_GROUP ? length : 0;
    return RB_OK;
}

static rb_status find_share(sample *self, double *share) {
    RB_TRY(sample_side(self, RB_A, self->job->rows));
    RB_TRY(sample_side(self, RB_B, self->job->cols));
    int64_t equal = 0;
    for (int64_t a = 0; a < self->key_counts[RB_A]; a++)
        for (int64_t b = 0; b < self->key_counts[RB_B]; b++)
            equal += self->keys[RB_A][a] == self->keys[RB_B][b];
    *share = (double)equal / (double)rb_max(self->key_counts[RB_A] * self->key_counts[RB_B], 1);
    return RB_OK;
}

rb_status rb_sample_keys(const rb_job *job, rb_key_sample *found) {
    *found = (rb_key_sample){0};
    if (!rb_rule_has_key(&job->rule) ||
        (double)job->rows.count * (double)job->cols.count < LEAST_PAIRS)
        return RB_OK;
    sample self = {job, calloc(job->rule.node_count, sizeof *self.values),
                   calloc(rb_max(job->k, MOST_RUN_CELLS), sizeof *self.rows)};
    rb_status status = self.values && self.rows ? find_share(&self, &found->equal_share)
                                                : rb_fail("out of host memory");
    if (status == RB_OK) status = find_longest_group(&self, &found->longest_group);
    free(self.values);
    free(self.rows);
    return status;
}
