#include "verify/list_file.h"

#include "base/random.h"

void rb_list_file_close(rb_list_file *self) {
    rb_source_close(self->indices.source);
    rb_source_close(self->values.source);
    rb_source_close(self->records.source);
}

/* An index that is out of range stays so. */
static int64_t whole(double index) {
    return (int64_t)fmax(fmin(index, 0x1p62), -2);
}

rb_status rb_list_file_read(const rb_list_file *self, rb_span *span, rb_pair *pairs) {
    double indices[2 * RB_MOST_READ_PAIRS], values[RB_MOST_READ_PAIRS];
    int64_t width = rb_max(self->job->params.selection.places, 1),
            count = rb_min(span->count, RB_MOST_READ_PAIRS);
    rb_block block = {{span->first / width, count / width}, {span->first % width, width}};
    if (block.cols.first > 0 || count < width)
        block = (rb_block){{block.rows.first, 1},
                           {block.cols.first, rb_min(count, width - block.cols.first)}};
    span->count = rb_cells(block);
    if (self->values.source)
        RB_TRY(rb_operand_read_doubles(self->values, block, values, 1));
    else
        memset(values, 0, span->count * sizeof *values);
    bool has_rows = self->job->params.selection.places == 0;
    if (has_rows) block.cols.count = 2;
    RB_TRY(rb_operand_read_doubles(self->indices, block, indices, 1));
    for (int64_t at = 0; at < span->count; at++)
        pairs[at] = has_rows
                        ? (rb_pair){whole(indices[2 * at]), whole(indices[2 * at + 1]), values[at]}
                        : (rb_pair){self->job->rows.first + (span->first + at) / width,
                                    whole(indices[at]), values[at]};
    return RB_OK;
}

static rb_status find_first_from(const rb_list_file *self, int64_t row, int64_t col,
                                 int64_t *place) {
    *place = 0;
    for (int64_t end = self->length; *place < end;) {
        rb_span middle = {(*place + end) / 2, 1};
        rb_pair pair = {0};
        RB_TRY(rb_list_file_read(self, &middle, &pair));
        if (pair.row < row || (pair.row == row && pair.col < col))
            *place = middle.first + 1;
        else
            end = middle.first;
    }
    return RB_OK;
}

rb_status rb_list_file_find(const rb_list_file *self, int64_t row, rb_span cols, rb_span *found) {
    const rb_job *job = self->job;
    *found = (rb_span){(row - job->rows.first) * job->params.selection.places,
                       job->params.selection.places};
    if (job->params.selection.places > 0) return RB_OK;
    int64_t end;
    RB_TRY(find_first_from(self, row, cols.first, &found->first));
    RB_TRY(find_first_from(self, row, rb_end(cols), &end));
    found->count = end - found->first;
    return RB_OK;
}

rb_status rb_list_file_fetch(const rb_list_file *self, int64_t row, rb_span cols, double *listed) {
    for (int64_t at = 0; at < cols.count; at++) listed[at] = NAN;
    if (!self->indices.source) return RB_OK;
    rb_pair pairs[RB_MOST_READ_PAIRS];
    rb_span found;
    RB_TRY(rb_list_file_find(self, row, cols, &found));
    for (rb_span part = found; part.first < rb_end(found); part.first += part.count) {
        part.count = rb_end(found) - part.first;
        RB_TRY(rb_list_file_read(self, &part, pairs));
        for (const rb_pair *pair = pairs; pair < pairs + part.count; pair++) {
            if (pair->col < cols.first || pair->col >= rb_end(cols)) continue;
            if (!isnan(listed[pair->col - cols.first]))
                return rb_fail_entry(self->job->ctx, row, pair->col, pair->value,
                                     "listed only once");
            listed[pair->col - cols.first] = pair->value;
        }
    }
    return RB_OK;
}

static bool is_padding(rb_selection selection, rb_pair pair) {
    return selection.places > 0 && pair.col == -1 && pair.value * selection.sign == INFINITY;
}

static bool is_in_range(const rb_job *job, rb_pair pair) {
    rb_selection selection = job->params.selection;
    if (is_padding(selection, pair)) return true;
    if (pair.row < job->rows.first || pair.row >= rb_end(job->rows)) return false;
    if (pair.col < 0 || pair.col >= job->n || (selection.one_operand && pair.col == pair.row))
        return false;
    if (job->has_records) return true;
    if (selection.sign > 0 && pair.value < 0) return false;

    return pair.value * selection.sign <= selection.limit &&
           (!selection.is_upper || pair.col > pair.row);
}

static bool follows(rb_selection selection, rb_pair before, rb_pair pair) {
    if (before.row != pair.row) return before.row < pair.row;
    if (selection.places == 0) return before.col < pair.col;
    if (is_padding(selection, before) || is_padding(selection, pair))
        return is_padding(selection, pair);
    if (before.col == pair.col) return false;
    return before.value == pair.value ? before.col < pair.col
                                      : before.value * selection.sign < pair.value * selection.sign;
}

static rb_status check_order(const rb_list_file *self, rb_span span) {
    rb_pair pairs[RB_MOST_READ_PAIRS], before = {.row = -1};
    for (rb_span part = {rb_max(span.first - 1, 0)}; part.first < rb_end(span);
         part.first += part.count) {
        part.count = rb_end(span) - part.first;
        RB_TRY(rb_list_file_read(self, &part, pairs));
        for (int64_t at = 0; at < part.count; before = pairs[at++])
            if (!is_in_range(self->job, pairs[at]) ||
                !follows(self->job->params.selection, before, pairs[at]))
                return rb_fail_with(self->job->ctx, RB_ERROR_VERIFY,
                                    "the pair (%" PRId64 ", %" PRId64 ") at %.17g is out of range, "
                                    "or out of order",
                                    pairs[at].row, pairs[at].col, pairs[at].value);
    }
    return RB_OK;
}

rb_status rb_list_file_start(rb_list_file *self, const rb_check *check, int64_t *lines,
                             bool *has_lines) {
    const rb_job *job = check->job;
    *self = (rb_list_file){job};
    *has_lines = (check->result->count == 0 ? check->sample->rows_seen : job->rows.count) > 0;
    if (check->result->count == 0) {
        memcpy(lines, check->sample->rows, RB_LINES * sizeof *lines);
        return RB_OK;
    }
    RB_TRY(rb_check_open(check, 0, &self->indices));
    RB_TRY(rb_check_open(check, 1, job->has_records ? &self->records : &self->values));
    self->length = check->result->datasets[0].shape.rows * rb_max(job->params.selection.places, 1);
    RB_TRY(check_order(self, rb_share(self->length, check->world->size, check->world->rank)));
    uint64_t key = rb_random(check->key, check->world->rank);
    rb_choose_lines(job->rows, key, lines);
    /* Most rows of a short list have no pairs, so half the lines are drawn from the list itself. */
    for (int line = 0; line < RB_LINES && self->length > 0; line += 2) {
        rb_span place = {(int64_t)(rb_random(~key, line) % self->length), 1};
        rb_pair pair = {0};
        RB_TRY(rb_list_file_read(self, &place, &pair));
        lines[line] = rb_clamp(pair.row, job->rows.first, rb_end(job->rows) - 1);
    }
    return RB_OK;
}

rb_status rb_judge_count(const rb_check *check, int line, int64_t least, int64_t most) {
    int64_t counted = check->sample->totals[line];
    if (counted >= least && counted <= most) return RB_OK;
    return rb_fail_with(check->job->ctx, RB_ERROR_VERIFY,
                        "row %" PRId64 " counted %s, but has %s %" PRId64,
                        check->sample->rows[line], rb_count_text(counted, "pair").text,
                        counted < least ? "at least" : "at most", counted < least ? least : most);
}
