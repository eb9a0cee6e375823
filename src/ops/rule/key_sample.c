/* Estimates how many of a join's pairs have equal keys, and how long its sorted groups are. */
#include "ops/rule/kernel.h"

#include "base/context.h"
#include "base/random.h"
#include "io/gather.h"

#include <math.h>

/* A stratified sample: the rows are divided into equal strata, and one is drawn from each. In B,
 * probes follow that row at distances that grow about fourfold, to measure the run of equal keys
 * that it is in. Successive gaps share no factor, so a periodic key does not look like a run. */
enum { MOST_STRATA = 256, MOST_PROBES = 8, FIRST_PROBE = 2049, MOST_CELLS = 65536 };
enum { MOST_ROWS = MOST_STRATA * MOST_PROBES };

/* Chunks are decoded whole, so the sample reads a limited number of bands. A band is all the chunks
 * that hold the same rows. */
enum { BANDS_FOR_ONE_READ = 16, LEAST_BANDS = 3, CHEAP_BYTES = 32 * RB_MIB };

/* Fewer pairs than this take little time even if all are tested. */
#define LEAST_PAIRS 1e9

typedef struct {
    int64_t rows[MOST_ROWS], keys[MOST_ROWS], count;
    bool is_clustered; /* the rows come from only a few bands */
} side;

typedef struct {
    const rb_job *job;
    rb_number values[RB_MOST_NODES];
    int64_t cols[RB_MOST_RULE_TERMS];
    double entries[MOST_CELLS];
    side sides[2];
    double row[]; /* a whole row, with only the key's columns filled */
} sample;

static int by_number(const void *one, const void *other) {
    int64_t a = *(const int64_t *)one, b = *(const int64_t *)other;
    return (a > b) - (a < b);
}

static rb_picks key_columns(sample *self, rb_program program) {
    const rb_rule *rule = rb_rule_of(self->job);
    rb_picks cols = {self->cols};
    for (int step = 0; step < rule->programs[program].count; step++) {
        const rb_node *node = &rule->nodes[rule->programs[program].nodes[step]];
        if (node->operation == RB_COLUMN) cols.numbers[cols.count++] = node->constant.whole;
    }
    qsort(cols.numbers, cols.count, sizeof *cols.numbers, by_number);
    return cols;
}

static void add_strata(side *self, rb_input input, rb_span window, int strata) {
    for (int at = 0; at < strata; at++) {
        rb_span stratum = rb_tiling_part((rb_tiling){window, 1, strata}, at);
        if (stratum.count == 0) return;
        int64_t row = stratum.first + (int64_t)(rb_random(input, stratum.first) % stratum.count);
        for (int64_t probe = 0, away = 0;
             probe < (input == RB_B ? MOST_PROBES : 1) && row + away < rb_end(stratum);
             probe++, away = rb_max(4 * away + probe, FIRST_PROBE))
            self->rows[self->count++] = row + away;
    }
}

/* If only a few bands may be read, all rows are drawn from those. B's bands lie between A's, since
 * neighbours in sorted data share keys far more often than other rows do. */
static void choose_rows(side *self, rb_input input, rb_operand operand, rb_span rows,
                        int64_t key_width) {
    int strata = (int)rb_clamp(MOST_CELLS / MOST_PROBES / key_width, 1, MOST_STRATA);
    rb_shape chunk = rb_operand_chunk(operand);
    int64_t across =
        rb_clamp(rb_ceil_div(rb_operand_shape(operand).cols, chunk.cols), 1, key_width);
    int64_t band_bytes = across * chunk.rows * chunk.cols * rb_type_size(operand.source->type);
    int64_t bands = rb_ceil_div(rows.count, chunk.rows);
    int64_t afforded =
        rb_max(rb_max(bands / BANDS_FOR_ONE_READ, CHEAP_BYTES / band_bytes), LEAST_BANDS);
    self->is_clustered = afforded < rb_min(bands, strata);
    if (!self->is_clustered) {
        add_strata(self, input, rows, strata);
        return;
    }
    for (int64_t at = 0; at < afforded; at++) {
        int64_t band =
            rows.first / chunk.rows + (2 * at + (input == RB_B)) * bands / (2 * afforded);
        add_strata(self, input, rb_overlap((rb_span){band * chunk.rows, chunk.rows}, rows),
                   (int)(strata / afforded));
    }
}

static rb_status sample_side(sample *self, rb_input input, rb_span rows) {
    const rb_rule *rule = rb_rule_of(self->job);
    rb_operand operand = rb_operand_exact(self->job->inputs[input]);
    rb_program program = input == RB_A ? RB_KEY_OF_A : RB_KEY_OF_B;
    rb_picks cols = key_columns(self, program);
    side *own = &self->sides[input];
    choose_rows(own, input, operand, rows, rb_max(cols.count, 1));
    RB_TRY(rb_gather(operand, (rb_picks){own->rows, own->count}, cols, self->entries));
    for (int64_t at = 0; at < own->count; at++) {
        for (int64_t col = 0; col < cols.count; col++)
            self->row[cols.numbers[col]] = self->entries[at * cols.count + col];
        rb_rule_row row = {self->row, own->rows[at], operand.as_bits};
        rb_rule_evaluate(rule, program, (rb_rule_row[]){row, row}, self->values);
        own->keys[at] = self->values[rule->keys[input]].whole;
    }
    return RB_OK;
}

/* The share of sampled pairs with equal keys. Within one side, it skips rows that may be probes of
 * the same stratum. */
static double equal_share(const side *a, const side *b) {
    int64_t equal = 0, compared = 0;
    for (int64_t i = 0; i < a->count; i++)
        for (int64_t j = a == b ? i + MOST_PROBES : 0; j < b->count; j++, compared++)
            equal += a->keys[i] == b->keys[j];
    return (double)equal / (double)rb_max(compared, 1);
}

/* Estimates the longest run of equal keys in B. Two successive samples may be equal by chance, so a
 * run needs three. It is taken to reach the next sample with another key, up to a fixed multiple of
 * the length that was seen. */
static int64_t longest_group(const side *b, int64_t end) {
    int64_t longest = 0;
    for (int64_t first = 0, next = 1; next <= b->count; next++) {
        if (next < b->count && b->keys[next] == b->keys[first]) continue;
        int64_t seen = b->rows[next - 1] - b->rows[first];
        int64_t room = (next < b->count ? b->rows[next] : end) - b->rows[first];
        if (next - first >= 3) longest = rb_max(longest, rb_min(room, BANDS_FOR_ONE_READ * seen));
        first = next;
    }
    return longest;
}

rb_status rb_sample_keys(const rb_job *job, rb_key_sample *found) {
    *found = (rb_key_sample){0};
    if (!rb_rule_has_key(rb_rule_of(job)) ||
        (double)job->rows.count * (double)job->cols.count < LEAST_PAIRS)
        return RB_OK;
    for (rb_input input = RB_A; input <= RB_B; input++)
        if (job->ctx->memory && rb_gather_bytes(job->inputs[input]) > job->ctx->memory)
            return RB_OK; /* no plan will fit either, and the planner says what would */
    RB_SCOPED_MEMORY sample *self =
        rb_zeros(job->ctx, 1, sizeof *self + job->k * sizeof *self->row);
    if (!self) return RB_ERROR;
    self->job = job;
    RB_TRY(sample_side(self, RB_A, job->rows));
    RB_TRY(sample_side(self, RB_B, job->cols));
    const side *a = &self->sides[RB_A], *b = &self->sides[RB_B];
    /* Keys that belong to one part of a file may be missing from the bands that A was given. */
    double share = fmax(equal_share(a, b), a->is_clustered ? equal_share(b, b) : 0);
    *found = (rb_key_sample){share, longest_group(b, rb_end(job->cols))};
    return RB_OK;
}
