/* Estimates how many of a join's pairs have equal keys, and how long its sorted groups are. */
#include "ops/rule/key_sample.h"

#include "base/random.h"
#include "io/gather.h"
#include "ops/rule/kernel.h"

#include <math.h>
#include <stdlib.h>

/* A place is a row taken at random from its stretch of the operand. In B it starts a ladder of
 * rows, each about four times as far away as the last, which measures the group that it is in. Two
 * gaps in a row share no factor, so that a periodic key does not look like a group. */
enum { MOST_PLACES = 256, MOST_RUNGS = 8, FIRST_RUNG = 2049, MOST_CELLS = 65536 };
enum { MOST_ROWS = MOST_PLACES * MOST_RUNGS };

/* Chunks are decoded whole. A band is those that hold the same rows. */
enum { BANDS_FOR_ONE_READ = 16, LEAST_BANDS = 3, CHEAP_BYTES = 32 * RB_MIB };

/* Fewer pairs than this take little time even if all are tested. */
#define LEAST_PAIRS 1e9

typedef struct {
    int64_t rows[MOST_ROWS], keys[MOST_ROWS], count;
    bool is_crowded; /* into a few bands */
} side;

typedef struct {
    const rb_job *job;
    rb_number *values; /* one for each node */
    double *row;       /* in which only the key's columns are filled */
    int64_t cols[RB_MOST_RULE_TERMS];
    double entries[MOST_CELLS];
    side sides[2];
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

static void add_places(side *self, rb_input input, rb_span window, int places) {
    for (int place = 0; place < places; place++) {
        rb_span stretch = rb_tiling_part((rb_tiling){window, 1, places}, place);
        if (stretch.count == 0) return;
        int64_t row = stretch.first + (int64_t)(rb_random(input, stretch.first) % stretch.count);
        for (int64_t rung = 0, away = 0;
             rung < (input == RB_B ? MOST_RUNGS : 1) && row + away < rb_end(stretch);
             rung++, away = rb_max(4 * away + rung, FIRST_RUNG))
            self->rows[self->count++] = row + away;
    }
}

/* Where only a few bands can be afforded, the places crowd into those. B's lie between A's, since
 * neighbours in sorted data share keys far more often than other rows do. */
static void choose_rows(side *self, rb_input input, rb_operand operand, rb_span rows,
                        int64_t key_width) {
    int places = (int)rb_clamp(MOST_CELLS / MOST_RUNGS / key_width, 1, MOST_PLACES);
    rb_shape chunk = rb_operand_chunk(operand);
    int64_t across =
        rb_clamp(rb_ceil_div(rb_operand_shape(operand).cols, chunk.cols), 1, key_width);
    int64_t band_bytes = across * chunk.rows * chunk.cols * rb_type_size(operand.source->type);
    int64_t bands = rb_ceil_div(rows.count, chunk.rows);
    int64_t afforded =
        rb_max(rb_max(bands / BANDS_FOR_ONE_READ, CHEAP_BYTES / band_bytes), LEAST_BANDS);
    self->is_crowded = afforded < rb_min(bands, places);
    if (!self->is_crowded) {
        add_places(self, input, rows, places);
        return;
    }
    for (int64_t at = 0; at < afforded; at++) {
        int64_t band =
            rows.first / chunk.rows + (2 * at + (input == RB_B)) * bands / (2 * afforded);
        add_places(self, input, rb_overlap((rb_span){band * chunk.rows, chunk.rows}, rows),
                   (int)(places / afforded));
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

/* Within one side, rows that may be of one ladder are not compared. */
static double equal_share(const side *a, const side *b) {
    int64_t equal = 0, compared = 0;
    for (int64_t i = 0; i < a->count; i++)
        for (int64_t j = a == b ? i + MOST_RUNGS : 0; j < b->count; j++, compared++)
            equal += a->keys[i] == b->keys[j];
    return (double)equal / (double)rb_max(compared, 1);
}

/* Two keys in a row may be equal by chance, but hardly three. Their group may reach as far as the
 * next other key, within reason. */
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

static rb_status take(sample *self, rb_key_sample *found) {
    if (!self->values || !self->row) return rb_fail(self->job->ctx, "out of host memory");
    RB_TRY(sample_side(self, RB_A, self->job->rows));
    RB_TRY(sample_side(self, RB_B, self->job->cols));
    const side *a = &self->sides[RB_A], *b = &self->sides[RB_B];
    /* Keys that belong to one part of a file may be missing from the bands that A was given. */
    double share = fmax(equal_share(a, b), a->is_crowded ? equal_share(b, b) : 0);
    *found = (rb_key_sample){share, longest_group(b, rb_end(self->job->cols))};
    return RB_OK;
}

rb_status rb_sample_keys(const rb_job *job, int64_t memory, rb_key_sample *found) {
    *found = (rb_key_sample){0};
    if (!rb_rule_has_key(rb_rule_of(job)) ||
        (double)job->rows.count * (double)job->cols.count < LEAST_PAIRS)
        return RB_OK;
    for (rb_input input = RB_A; input <= RB_B; input++)
        if (memory && rb_gather_bytes(job->inputs[input]) > memory)
            return RB_OK; /* no plan will fit either, and the planner says what would */
    sample *self = calloc(1, sizeof *self);
    if (!self) return rb_fail(job->ctx, "out of host memory");
    self->job = job;
    self->values = calloc(rb_rule_of(job)->node_count, sizeof *self->values);
    self->row = calloc(job->k + 1, sizeof *self->row);
    rb_status status = take(self, found);
    free(self->values);
    free(self->row);
    free(self);
    return status;
}
