#include "verify/lists.h"

#include "verify/list_file.h"

typedef struct {
    rb_recomputing recomputing;
    rb_check *check;
    const rb_list_file *file;
    double limits[RB_LINES]; /* the key of the radius, or of a full list's last neighbour */
    int64_t surely_in[RB_LINES], perhaps_in[RB_LINES];
} list_check;

static rb_status find_limit(list_check *self, int line) {
    const rb_selection *selection = &self->check->job->params.selection;
    self->limits[line] = selection->limit;
    if (selection->places == 0) return RB_OK;
    rb_span places;
    rb_pair last;
    RB_TRY(rb_list_file_find(self->file, self->recomputing.rows[line], (rb_span){0}, &places));
    RB_TRY(rb_list_file_read(self->file, &(rb_span){rb_end(places) - 1, 1}, &last));
    /* An infinite distance may tie with others that are left out. */
    if (last.col >= 0) self->limits[line] = fmin(last.value * selection->sign, DBL_MAX);
    return RB_OK;
}

static rb_status judge_entry(rb_recomputing *rows, int line, int64_t col, rb_plain_value want) {
    list_check *self = (list_check *)rows;
    const rb_job *job = self->check->job;
    int64_t row = rows->rows[line];
    if (col == rows->band.first)
        RB_TRY(rb_list_file_fetch(self->file, row, rows->band, rows->spare));
    bool is_in = rb_is_surely_within(job, want, self->limits[line]);
    self->surely_in[line] += is_in;
    self->perhaps_in[line] += rb_is_perhaps_within(job, want, self->limits[line]);
    double got = rows->spare[col - rows->band.first];
    if (!isnan(got)) return rb_plain_judge(job, want, row, col, got, &self->check->verdict);
    if (!is_in || !self->file->indices.source) return RB_OK;
    return rb_fail_with(job->ctx, RB_ERROR_VERIFY,
                        "the pair (%" PRId64 ", %" PRId64 ") at %.17Lg is missing", row, col,
                        want.value);
}

rb_status rb_check_lists(rb_check *check) {
    RB_SCOPED(rb_list_file_close) rb_list_file file = {0};
    list_check self = {{.visit = judge_entry}, check, &file};
    bool has_lines;
    check->has_no_values = check->result->count == 0;
    RB_TRY(rb_list_file_start(&file, check, self.recomputing.rows, &has_lines));
    if (!has_lines) return RB_OK;
    for (int line = 0; line < RB_LINES; line++) RB_TRY(find_limit(&self, line));
    RB_TRY(check->job->operation->recompute(check, &self.recomputing));
    for (int line = 0; line < RB_LINES && check->result->count == 0; line++)
        RB_TRY(rb_judge_count(check, line, self.surely_in[line], self.perhaps_in[line]));
    return RB_OK;
}
