#include "sinks/clusters/check.h"

#include "base/memory.h"
#include "base/random.h"

#include <stdlib.h>

typedef struct {
    rb_recomputing recomputing;
    const rb_job *job;
    const double *labels;
    bool has_company[RB_LINES], has_link[RB_LINES];
} cluster_check;

static rb_status judge_pair(rb_recomputing *rows, int line, int64_t col, rb_plain_value want) {
    cluster_check *self = (cluster_check *)rows;
    int64_t row = rows->rows[line];
    double limit = self->job->params.selection.limit;
    if (self->labels[row] == self->labels[col]) {
        self->has_company[line] |= row != col;
        self->has_link[line] |= rb_is_perhaps_within(self->job, want, limit);
        return RB_OK;
    }
    if (!rb_is_surely_within(self->job, want, limit)) return RB_OK;
    return rb_fail_with(self->job->ctx, RB_ERROR_VERIFY,
                        "rows %" PRId64 " and %" PRId64
                        " are a pair at %.17Lg, but in two clusters",
                        row, col, want.value);
}

/* Most rows may be alone, so every other line moves on to a row that is not. */
static void choose_lines(const rb_check *check, const double *labels, int64_t *lines) {
    const rb_job *job = check->job;
    rb_choose_lines(job->rows, rb_random(check->key, check->world->rank), lines);
    for (int line = 0; line < RB_LINES; line += 2)
        while (lines[line] + 1 < job->m && labels[lines[line]] == (double)lines[line])
            lines[line]++;
}

rb_status rb_check_clusters(rb_check *check) {
    rb_job job = *check->job;
    check->has_no_values = true;
    if (job.m == 0) return RB_OK;
    RB_SCOPED_MEMORY void *memory = NULL;
    RB_TRY(rb_host_allocate(job.ctx, 8 * job.m, &memory));
    double *labels = memory;
    RB_TRY(rb_check_read(check, 0, labels));
    for (int64_t row = 0; row < job.m; row++)
        if (!(labels[row] >= 0 && labels[row] <= (double)row) ||
            labels[(int64_t)labels[row]] != labels[row])
            return rb_fail_entry(job.ctx, row, 0, labels[row], "the lowest row of its cluster");

    job.params.selection.is_upper = false; /* a row's link may be to an earlier one */
    rb_check of_all_pairs = *check;
    of_all_pairs.job = &job;
    cluster_check self = {{.visit = judge_pair}, &job, labels};
    choose_lines(check, labels, self.recomputing.rows);
    RB_TRY(job.operation->recompute(&of_all_pairs, &self.recomputing));
    for (int line = 0; line < RB_LINES; line++)
        if (self.has_company[line] && !self.has_link[line])
            return rb_fail_with(job.ctx, RB_ERROR_VERIFY,
                                "row %" PRId64 " pairs with no other row of its cluster",
                                self.recomputing.rows[line]);
    return RB_OK;
}
