/* Checks --top, --within and --count. A few rows are measured against all of B: what is listed for
 * them must be right, and what is not must be no nearer than rounding can explain. */
#include "verify/list_file.h"
#include "verify/measurer.h"

#include "base/text.h"

typedef struct {
    double limit;   /* the key of the radius, or of the last neighbour */
    bool takes_all; /* every number belongs in the list */
    int64_t surely_in, perhaps_in;
} line_state;

typedef struct {
    rb_measurer measurer;
    rb_list_file file; /* not open under --count */
    line_state lines[RB_LINES];
    rb_verdict *verdict;
} list_check;

static rb_status find_limit(list_check *self, int line) {
    rb_selection selection = self->measurer.job->params.selection;
    self->lines[line] = (line_state){selection.limit, selection.limit == INFINITY};
    if (selection.mode != RB_KEEP_TOP) return RB_OK;
    rb_span places;
    rb_pair last;
    RB_TRY(rb_list_file_find(&self->file, self->measurer.lines[RB_A].numbers[line], (rb_span){0},
                             &places));
    RB_TRY(rb_list_file_read(&self->file, &(rb_span){rb_end(places) - 1, 1}, &last));
    self->lines[line] = (line_state){last.value * selection.sign, last.col < 0};
    return RB_OK;
}

static rb_status judge_line(list_check *self, int line) {
    const rb_measurer *measurer = &self->measurer;
    const rb_job *job = measurer->job;
    rb_selection selection = job->params.selection;
    line_state *state = &self->lines[line];
    rb_span cols = measurer->sides[RB_B].span;
    int64_t row = measurer->lines[RB_A].numbers[line];
    rb_wide largest = rb_largest_of(job->params.result_type);
    RB_TRY(rb_list_file_fetch(&self->file, row, cols, measurer->spare));
    for (int64_t col = cols.first; col < rb_end(cols); col++) {
        if (selection.one_operand && (selection.mode == RB_KEEP_TOP ? col == row : col <= row))
            continue;
        rb_plain_value want = rb_measurer_value(measurer, RB_B, col, line);
        rb_wide key = want.value * selection.sign;
        bool is_number = want.kind == RB_IS_NUMBER;
        bool is_in =
            is_number && (state->takes_all || key + want.allowed < fminl(state->limit, largest));
        state->surely_in += is_in;
        state->perhaps_in +=
            is_number ? !(key - want.allowed > state->limit) : want.kind == RB_IS_OPEN;
        double got = measurer->spare[col - cols.first];
        if (!isnan(got))
            RB_TRY(rb_plain_judge(job, want, row, col, got, self->verdict));
        else if (is_in && !job->counts_only)
            return rb_fail_with(RB_ERROR_VERIFY,
                                "the pair (%" PRId64 ", %" PRId64 ") at %.17Lg is missing", row,
                                col, want.value);
    }
    return RB_OK;
}

static rb_status check_lines(list_check *self, const rb_check *check) {
    const rb_job *job = check->job;
    rb_measurer *measurer = &self->measurer;
    int64_t lines[RB_LINES], side = measurer->reading.most_side;
    bool has_lines;
    RB_TRY(rb_list_file_start(&self->file, check, lines, &has_lines));
    if (!has_lines) return RB_OK;
    RB_TRY(rb_measurer_take_lines(measurer, RB_A, lines));
    for (int line = 0; line < RB_LINES; line++) RB_TRY(find_limit(self, line));
    for (int64_t first = 0; first < job->n; first += side) {
        RB_TRY(
            rb_measurer_take_side(measurer, RB_B, (rb_span){first, rb_min(side, job->n - first)}));
        RB_TRY(rb_measurer_measure(measurer, RB_B));
        for (int line = 0; line < RB_LINES; line++) RB_TRY(judge_line(self, line));
    }
    for (int line = 0; line < RB_LINES && job->counts_only; line++)
        RB_TRY(
            rb_judge_count(check, line, self->lines[line].surely_in, self->lines[line].perhaps_in));
    return RB_OK;
}

rb_status rb_check_lists(const rb_check *check, rb_verdict *verdict) {
    list_check self = {.verdict = verdict};
    rb_status status = rb_measurer_open(&self.measurer, check);
    if (status == RB_OK) status = check_lines(&self, check);
    rb_list_file_close(&self.file);
    rb_measurer_close(&self.measurer);
    return status;
}
