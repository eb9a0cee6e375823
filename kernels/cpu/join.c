/* Rules on the CPU. A thread takes some rows of A, and fills batches from their buckets. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/evaluator.h"

/* The sort space holds each row's bucket, and then the size of the largest bucket. */
static int64_t sort_bytes(int64_t rows) {
    return (rows + 1) * (int64_t)sizeof(int32_t);
}

static int64_t largest_bucket(const rb_join *join) {
    return ((const int32_t *)join->sort_space)[join->b.rows];
}

static rb_status load(rb_device *device, const rb_rule *rule) {
    (void)device, (void)rule;
    return RB_OK;
}

/* Hashes the keys of `rows`, which must fit the batch's lanes. */
static void find_buckets(rb_evaluator *evaluator, rb_batch *batch, rb_span rows, int32_t *buckets) {
    const rb_join *join = evaluator->join;
    int key = join->rule->keys[batch->program == RB_KEY_OF_B];
    rb_batch_clear(batch);
    rb_batch_add(batch, rows.first, rows.first, rows.count);
    rb_evaluate(evaluator, batch);
    for (int lane = 0; lane < rows.count; lane++)
        buckets[lane] = (int32_t)((rb_bits)rb_evaluated(evaluator, batch, key, lane).whole >>
                                  (64 - join->bucket_bits));
}

RB_INLINE void fill_columns_as(rb_type type, rb_view b_columns, rb_view b, const int32_t *order,
                               const int64_t *columns, rb_span positions) {
    int64_t size = rb_type_size(type);
    for (int64_t b_column = 0; b_column < b_columns.rows; b_column++)
        for (int64_t at = positions.first, column = columns[b_column]; at < rb_end(positions); at++)
            memcpy((char *)b_columns.data + rb_view_at(b_columns, b_column, at) * size,
                   (const char *)b.data + rb_view_at(b, order[at], column) * size, size);
}

static rb_status index_b(rb_device *device, const rb_join *join) {
    int32_t rows = (int32_t)join->b.rows, *buckets = join->sort_space, *starts = join->starts;
#pragma omp parallel num_threads(rb_cpu_threads_for(device, 16 * join->b.rows))
    {
        rb_evaluator evaluator;
        rb_batch batch;
        evaluator.join = join;
        rb_batch_start(&batch, join->rule, RB_KEY_OF_B);
#pragma omp for
        for (int64_t first = 0; first < rows; first += batch.most_lanes)
            find_buckets(&evaluator, &batch,
                         (rb_span){first, rb_min(batch.most_lanes, rows - first)}, buckets + first);
    }
    /* A counting sort, which fills each bucket from its end. */
    int64_t bucket_count = INT64_C(1) << join->bucket_bits;
    memset(starts, 0, (bucket_count + 1) * sizeof *starts);
    int64_t largest = 0;
    for (int32_t row = 0; row < rows; row++) largest = rb_max(largest, ++starts[buckets[row]]);
    buckets[rows] = (int32_t)largest;
    for (int64_t bucket = 1; bucket <= bucket_count; bucket++) starts[bucket] += starts[bucket - 1];
    for (int32_t row = rows - 1; row >= 0; row--) join->order[--starts[buckets[row]]] = row;

#pragma omp parallel for num_threads(rb_cpu_threads_on(device, join->b_columns))
    for (int64_t first = 0; first < rows; first += RB_MOST_LANES) {
        rb_span positions = {first, rb_min(RB_MOST_LANES, rows - first)};
        const int64_t *columns = join->rule->b_column_numbers;
        if (rb_type_size(join->b.type) == 1)
            fill_columns_as(RB_U8, join->b_columns, join->b, join->order, columns, positions);
        else
            fill_columns_as(join->b.type, join->b_columns, join->b, join->order, columns,
                            positions);
    }
    return RB_OK;
}

/* What a walk over the pairs is for: `counts`, or else a list. */
typedef struct {
    int64_t *counts;
    const int64_t *starts;
    rb_span window;
    rb_number *pairs;
} purpose;

typedef struct {
    purpose to;
    rb_evaluator evaluator;
    rb_batch keys, tests, records;
    rb_number *places[RB_MOST_LANES]; /* of the records in the list */
    int32_t b_rows[RB_MOST_LANES];    /* of those records */
    int32_t buckets[RB_MOST_LANES];   /* of the rows in hand */
    int64_t row, number; /* the row of the last kept pair; the next pair's list index */
} walker;

RB_INLINE void fill_records_as(rb_type lane_type, const walker *self, rb_number *const *records) {
    const rb_rule *rule = self->evaluator.join->rule;
    for (int at = 0; at < rule->emitted_count; at++) {
        const void *values = rb_lanes_of(&self->evaluator, &self->records, rule->emitted[at]);
        for (int lane = 0; lane < self->records.lanes; lane++)
            records[lane][2 + at].whole = rb_load_whole(values, lane_type, lane);
    }
}

/* Evaluating the records overwrites the tests' values, so it comes after they have been read. */
static void emit(walker *self, int count) {
    const rb_join *join = self->evaluator.join;
    rb_batch *batch = &self->records;
    for (int first = 0; first < count && join->rule->emitted_count > 0; first += batch->lanes) {
        rb_batch_clear(batch);
        for (int at = first; at < rb_min(count, first + batch->most_lanes); at++)
            rb_batch_add(batch, self->places[at][0].whole - join->block.rows.first,
                         self->b_rows[at], 1);
        rb_evaluate(&self->evaluator, batch);
        if (batch->lane_type == RB_I16)
            fill_records_as(RB_I16, self, self->places + first);
        else
            fill_records_as(batch->lane_type, self, self->places + first);
    }
}

static void list_kept(walker *self) {
    const rb_join *join = self->evaluator.join;
    const void *verdicts = rb_lanes_of(&self->evaluator, &self->tests, join->rule->keep);
    int listed = 0;
    for (int at = 0, lane = 0; at < self->tests.segment_count; at++) {
        rb_segment segment = self->tests.segments[at];
        if (segment.a != self->row) self->number = self->to.starts[self->row = segment.a];
        for (int step = 0; step < segment.count; step++, lane++) {
            if (!rb_load_whole(verdicts, self->tests.lane_type, lane)) continue;
            int64_t place = self->number++ - self->to.window.first,
                    b = join->order[segment.b + step];
            if (place < 0 || place >= self->to.window.count) continue;
            rb_number *record = self->to.pairs + place * (2 + join->rule->emitted_count);
            record[0].whole = join->block.rows.first + segment.a;
            record[1].whole = rb_join_b_number(join, b);
            self->b_rows[listed] = (int32_t)b;
            self->places[listed++] = record;
        }
    }
    emit(self, listed);
}

static void test_batch(walker *self) {
    rb_batch *tests = &self->tests;
    int keep = self->evaluator.join->rule->keep;
    rb_evaluate(&self->evaluator, tests);
    rb_span lanes = {0, 0};
    for (int at = 0; at < tests->segment_count && self->to.counts; at++) {
        lanes = (rb_span){rb_end(lanes), tests->segments[at].count};
        self->to.counts[tests->segments[at].a] +=
            rb_count_true(&self->evaluator, tests, keep, lanes);
    }
    if (!self->to.counts &&
        rb_count_true(&self->evaluator, tests, keep, (rb_span){0, tests->lanes}))
        list_kept(self);
    rb_batch_clear(tests);
}

static bool is_wanted(const purpose *to, int64_t row) {
    return to->counts || to->starts[row] < to->starts[row + 1];
}

/* Buckets are read in random order, and a prefetch has time to finish while the batch fills. */
static void prefetch(rb_view b_columns, rb_span positions) {
    int64_t size = rb_type_size(b_columns.type);
    for (int64_t b_column = 0; b_column < b_columns.rows; b_column++)
        for (int64_t byte = 0; byte < positions.count * size; byte += 64)
            __builtin_prefetch((char *)b_columns.data +
                               rb_view_at(b_columns, b_column, positions.first) * size + byte);
}

static void walk_rows(walker *self, rb_span rows) {
    const int32_t *starts = self->evaluator.join->starts;
    find_buckets(&self->evaluator, &self->keys, rows, self->buckets);
    for (int64_t row = rows.first; row < rb_end(rows); row++) {
        if (!is_wanted(&self->to, row)) continue;
        int32_t bucket = self->buckets[row - rows.first];
        for (int64_t position = starts[bucket], count; position < starts[bucket + 1];
             position += count) {
            count =
                rb_min(starts[bucket + 1] - position, self->tests.most_lanes - self->tests.lanes);
            prefetch(self->evaluator.join->b_columns, (rb_span){position, count});
            rb_batch_add(&self->tests, row, position, count);
            if (self->tests.lanes == self->tests.most_lanes) test_batch(self);
            if (self->row == row && self->number >= rb_end(self->to.window)) break;
        }
    }
    if (self->tests.lanes > 0) test_batch(self);
}

static rb_status walk(const rb_device *device, const rb_join *join, rb_span rows, purpose to) {
#pragma omp parallel num_threads(rb_cpu_threads_for(device, rb_cells(join->block)))
    {
        walker self; /* not zeroed, since it is large */
        self.to = to;
        self.row = -1;
        self.evaluator.join = join;
        rb_batch_start(&self.keys, join->rule, RB_KEY_OF_A);
        rb_batch_start(&self.tests, join->rule, RB_KEEP);
        rb_batch_start(&self.records, join->rule, RB_EMIT);
        int64_t height = rb_clamp(rows.count / 8 / device->threads, 1, self.keys.most_lanes);
#pragma omp for schedule(dynamic)
        for (int64_t first = rows.first; first < rb_end(rows); first += height)
            walk_rows(&self, (rb_span){first, rb_min(height, rb_end(rows) - first)});
    }
    return RB_OK;
}

static rb_status count_pairs(rb_device *device, const rb_join *join, int64_t *counts) {
    return walk(device, join, (rb_span){0, join->a.rows}, (purpose){counts});
}

/* The row that a pair of the list belongs to. */
static int64_t row_of_pair(const int64_t *starts, int64_t rows, int64_t pair) {
    int64_t low = 0;
    for (int64_t high = rows; high - low > 1;) {
        int64_t middle = (low + high) / 2;
        *(starts[middle] <= pair ? &low : &high) = middle;
    }
    return low;
}

static rb_status list_pairs(rb_device *device, const rb_join *join, const int64_t *starts,
                            rb_span window, rb_number *pairs) {
    int64_t first = row_of_pair(starts, join->a.rows, window.first),
            last = row_of_pair(starts, join->a.rows, rb_end(window) - 1);
    return walk(device, join, (rb_span){first, last + 1 - first},
                (purpose){NULL, starts, window, pairs});
}

const rb_join_table rb_cpu_join = {sort_bytes,  load,       index_b,
                                   count_pairs, list_pairs, largest_bucket};
