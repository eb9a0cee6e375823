/* --verify for a histogram. The rows that have their own histograms are recomputed, and each of
 * their counts must be one that rounding can explain. */
#include "sinks/bins/edges.h"

#include "base/memory.h"
#include "verify/check.h"

_Static_assert((int)RB_ROWS_APART == RB_LINES, "each row apart is a line of the check");

typedef struct {
    rb_recomputing recomputing;
    const rb_bins *bins;
    double *edges;
    /* For each sampled row and bin: the count of values that surely lie in the bin, and the count
     * that may lie in it, stored as the difference from the previous bin. */
    int64_t *surely_in, *more_perhaps_in;
} bin_check;

void rb_choose_rows_apart(const rb_job *job, int64_t *rows) {
    rb_choose_lines((rb_span){0, job->m}, (uint64_t)job->m, rows);
}

/* A value's bin: -1 below the first, and the number of bins above the last. */
static int place_of(const bin_check *self, rb_wide value) {
    int count = self->bins->count;
    if (value < self->edges[0]) return -1;
    if (value >= self->edges[count]) return count;
    return rb_bin_of(self->edges, count, self->edges[0],
                     count / (self->edges[count] - self->edges[0]),
                     fmin((double)value, nextafter(self->edges[count], -INFINITY)));
}

static rb_status tally_entry(rb_recomputing *rows, int line, int64_t col, rb_plain_value want) {
    (void)col;
    bin_check *self = (bin_check *)rows;
    int count = self->bins->count, low = -1, high = count;
    if (want.kind == RB_IS_NAN) return RB_OK;
    if (want.kind == RB_IS_NUMBER && isfinite(want.value)) {
        low = place_of(self, want.value - want.allowed);
        high = place_of(self, want.value + want.allowed);
    }
    if (high < 0 || low == count) return RB_OK;
    int64_t first = (int64_t)line * (count + 1);
    self->surely_in[first + high] += low == high;
    self->more_perhaps_in[first + rb_max(low, 0)]++;
    self->more_perhaps_in[first + rb_min(high + 1, count)]--;
    return RB_OK;
}

static rb_status judge_line(rb_context *ctx, const bin_check *self, int line) {
    int64_t count = self->bins->count, most = 0, row = self->recomputing.rows[line];
    if (line > 0 && row == self->recomputing.rows[line - 1]) return RB_OK;
    for (int64_t bin = 0; bin < count; bin++) {
        int64_t least = self->surely_in[line * (count + 1) + bin];
        int64_t counted = self->bins->merged[(line + 1) * count + bin];
        most += self->more_perhaps_in[line * (count + 1) + bin];
        if (counted < least || counted > most)
            return rb_fail_with(
                ctx, RB_ERROR_VERIFY,
                "row %" PRId64 " counted %s in bin %" PRId64 ", but has %s %" PRId64, row,
                rb_count_text(counted, "pair").text, bin, counted < least ? "at least" : "at most",
                counted < least ? least : most);
    }
    return RB_OK;
}

/* The file must hold what was merged, and that cannot be more than there are pairs. */
static rb_status check_dataset(const rb_check *check, const rb_bins *bins, int dataset,
                               double *read) {
    const rb_job *job = check->job;
    int count = bins->count + (dataset == RB_EDGES_DATASET);
    RB_TRY(rb_check_read(check, dataset, read));
    double pairs_left = rb_job_entries(job, job->rows) * (1 + 1e-9);
    for (int at = 0; at < count; at++) {
        bool is_edge = dataset == RB_EDGES_DATASET;
        if (!is_edge) pairs_left -= read[at];
        if (read[at] != (is_edge ? rb_bin_edge(bins, job->params.result_type, at)
                                 : (double)bins->merged[at]) ||
            pairs_left < 0)
            return rb_fail_with(job->ctx, RB_ERROR_VERIFY, "entry %d of %s cannot be %.17g", at,
                                check->result->datasets[dataset].name, read[at]);
    }
    return RB_OK;
}

rb_status rb_check_bins(rb_check *check) {
    check->has_no_values = true;
    if (check->world->rank != 0) return RB_OK;
    const rb_job *job = check->job;
    const rb_bins *bins = job->sink_params;
    int64_t width = bins->count + 1;
    RB_SCOPED_MEMORY double *edges = NULL;
    RB_SCOPED_MEMORY int64_t *tallies = NULL;
    RB_TRY(rb_allocate(job->ctx, &edges, width));
    RB_TRY(rb_allocate(job->ctx, &tallies, width * 2 * RB_LINES));
    RB_TRY(check_dataset(check, bins, RB_COUNTS_DATASET, edges));
    RB_TRY(check_dataset(check, bins, RB_EDGES_DATASET, edges));
    if (job->m == 0) return RB_OK;
    rb_bin_edges(bins, job->params.result_type, rb_view_dense(edges, RB_F64, 1, width));
    bin_check self = {{.visit = tally_entry}, bins, edges, tallies, tallies + RB_LINES * width};
    rb_choose_rows_apart(job, self.recomputing.rows);
    RB_TRY(job->operation->recompute(check, &self.recomputing));
    for (int line = 0; line < RB_LINES; line++) RB_TRY(judge_line(job->ctx, &self, line));
    return RB_OK;
}
