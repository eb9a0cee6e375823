#include "ops/pairwise/plain.h"

void rb_plain_scan(rb_plain_row *row, const double *entries, rb_span depth) {
    if (depth.first == 0) row->first = entries[0];
    for (int64_t at = 0; at < depth.count; at++) {
        double entry = entries[at];
        row->has_nan |= isnan(entry) != 0;
        row->has_infinity |= isinf(entry) != 0;
        row->has_negative |= entry < 0;
        row->varies |= entry != row->first;
        if (fabs(entry) > row->largest) row->largest = fabs(entry);
        if (isfinite(entry) && isfinite(row->first)) row->offsets += (rb_wide)entry - row->first;
    }
}

RB_INLINE rb_wide entry_of(const rb_job *job, rb_preparation preparation, rb_plain_part x,
                           int64_t at) {
    rb_wide entry = x.type == RB_F64 ? x.entries[at] : rb_load_exactly(x.entries, x.type, at);
    if (preparation == RB_CENTRED) return (entry - x.row->first) - x.row->offsets / job->k;
    if (preparation == RB_AS_SHARES)
        return entry / (x.row->offsets + (rb_wide)x.row->first * job->k);
    if (preparation != RB_AS_WORDS || entry >= 0) return entry;
    return entry + ldexpl(1, 8 * (int)rb_job_item_bytes(job, RB_A));
}

void rb_plain_add(const rb_job *job, rb_plain_sums *sums, rb_plain_part x, rb_plain_part y,
                  int64_t count) {
    if (rb_plain_kind_of(job, x.row, y.row) != RB_IS_NUMBER) return;
    rb_preparation preparation = rb_metric_preparation(job->params.metric);
    const rb_plain_metric *metric = rb_plain_metric_of(job);
    for (rb_plain_term term = {.p = job->params.p}; term.col < count; term.col++) {
        term.a = entry_of(job, preparation, x, term.col);
        term.b = entry_of(job, preparation, y, term.col);
        metric->add(sums, &term);
    }
}

static bool is_invalid(rb_preparation preparation, const rb_plain_row *row) {
    if (preparation == RB_AS_UNIT) return row->has_nan || row->largest == 0;
    if (preparation == RB_CENTRED) return row->has_nan || !row->varies;
    if (preparation == RB_AS_SHARES) return row->has_nan || row->largest == 0 || row->has_negative;
    return row->has_nan;
}

rb_plain_kind rb_plain_kind_of(const rb_job *job, const rb_plain_row *x, const rb_plain_row *y) {
    rb_metric metric = job->params.metric;
    rb_preparation preparation = rb_metric_preparation(metric);
    if (is_invalid(preparation, x) || is_invalid(preparation, y)) return RB_IS_NAN;
    if (rb_metric_has(metric, RB_COUNTS)) return RB_IS_NUMBER;
    bool may_overflow =
        rb_metric_has(metric, RB_SIMILARITY) &&
        (rb_wide)x->largest * y->largest * job->k > rb_largest_of(job->params.result_type) / 2;
    return x->has_infinity || y->has_infinity || may_overflow ? RB_IS_OPEN : RB_IS_NUMBER;
}

rb_plain_value rb_plain_finish(const rb_job *job, rb_plain_sums sums, const rb_plain_row *x,
                               const rb_plain_row *y) {
    rb_plain_value want = {rb_plain_kind_of(job, x, y)};
    if (want.kind != RB_IS_NUMBER) return want;
    want = rb_plain_metric_of(job)->finish(sums, job);
    want.allowed += (job->k + 2) * rb_smallest_of(job->params.result_type);
    if (isnan(want.allowed)) want.kind = RB_IS_OPEN; /* a tiny p magnifies errors without end */
    return want;
}
