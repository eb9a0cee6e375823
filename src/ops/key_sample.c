/* Estimates how many of a join's pairs have equal keys, from some runs of rows on each side. */
#include "ops/key_sample.h"

#include <stdlib.h>

enum { MOST_ROWS = 1024, MOST_RUNS = 16, MOST_RUN_CELLS = 8192 };

/* Fewer pairs than this take little time even if all are tested. */
#define LEAST_PAIRS 1e9

typedef struct {
    const rb_job *job;
    rb_number *values; /* one for each node */
    double *rows;      /* of one run */
    int64_t keys[2][MOST_ROWS], key_counts[2];
} sample;

static int64_t key_of(const sample *self, rb_input input, const double *row, int64_t row_number) {
    const rb_rule *rule = &self->job->rule;
    rb_program program = input == RB_A ? RB_KEY_OF_A : RB_KEY_OF_B;
    bool as_bits = rb_operand_exact(self->job->inputs[input]).as_bits;
    for (int step = 0; step < rule->programs[program].count; step++) {
        int number = rule->programs[program].nodes[step];
        const rb_node *node = &rule->nodes[number];
        rb_number *value = &self->values[number];
        if (node->operation == RB_CONSTANT_VALUE)
            *value = node->constant;
        else if (node->operation == RB_ROW_NUMBER)
            value->whole = row_number;
        else if (node->operation != RB_COLUMN)
            *value = rb_node_value(rule, node, self->values);
        else if (node->is_real || as_bits)
            value->real = row[node->constant.whole];
        else
            value->whole = (int64_t)row[node->constant.whole];
    }
    return self->values[rule->keys[input]].whole;
}

/* The runs of B lie between those of A. Neighbours in sorted data share keys far more often than
 * other rows do. */
static rb_status sample_side(sample *self, rb_input input, rb_span rows) {
    int64_t width = rb_job_width(self->job, input);
    /* Each run decodes whole chunks, so tall ones get fewer. */
    int64_t chunks = rows.count / rb_operand_chunk(self->job->inputs[input]).rows;
    int runs = (int)rb_clamp(chunks / 8, 1, MOST_RUNS);
    int64_t height = rb_clamp(MOST_RUN_CELLS / rb_max(width, 1), 1, MOST_ROWS / runs);
    for (int run = 0; run < runs; run++) {
        rb_span part = rb_share(rows.count, 2 * runs, 2 * run + (input == RB_B));
        rb_block block = {{rows.first + part.first, rb_min(part.count, height)}, {0, width}};
        if (rb_cells(block) > 0)
            RB_TRY(rb_operand_read_doubles(
                rb_operand_exact(self->job->inputs[input]), block,
                rb_view_dense(self->rows, RB_F64, block.rows.count, width), 1));
        for (int64_t at = 0; at < block.rows.count; at++)
            self->keys[input][self->key_counts[input]++] =
                key_of(self, input, self->rows + at * width, block.rows.first + at);
    }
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

rb_status rb_sample_keys(const rb_job *job, double *share) {
    *share = 0;
    if (!rb_rule_has_key(&job->rule) ||
        (double)job->rows.count * (double)job->cols.count < LEAST_PAIRS)
        return RB_OK;
    sample self = {job, calloc(job->rule.node_count, sizeof *self.values),
                   calloc(rb_max(job->k, MOST_RUN_CELLS), sizeof *self.rows)};
    rb_status status =
        self.values && self.rows ? find_share(&self, share) : rb_fail("out of host memory");
    free(self.values);
    free(self.rows);
    return status;
}
