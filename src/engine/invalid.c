#include "engine/invalid.h"

#include "base/log.h"
#include "base/text.h"

bool rb_flaws_are_sought(const rb_job *job, rb_input input) {
    if (job->params.kernel != &rb_kernel_pairwise || job->depth.first > 0) return false;
    bool has_all_rows = job->rows.count == job->m;
    if (rb_job_has_one_operand(job) && has_all_rows != (input == RB_A)) return false;
    return rb_type_is_float(job->inputs[input].source->type) ||
           rb_metric_needs_stats(job->params.metric);
}

enum { PER_INPUT = RB_JOURNAL_INVALID_KINDS / 2 };
_Static_assert((int)RB_INVALID_KINDS <= (int)PER_INPUT,
               "the journal has no room for so many flaws");

void rb_invalid_gather(const rb_world *world, const rb_job *job, const rb_invalid_tally *tallies,
                       rb_findings_so_far *found) {
    for (rb_input input = RB_A; input <= RB_B; input++) {
        int64_t rows[RB_INVALID_KINDS], firsts[RB_INVALID_KINDS];
        for (rb_invalid_kind kind = 0; kind < RB_INVALID_KINDS; kind++) {
            rows[kind] = (int64_t)tallies[input].rows[kind];
            firsts[kind] = rows[kind] ? (int64_t)~tallies[input].first_complement[kind] : INT64_MAX;
        }
        rb_world_reduce(world, rows, RB_INVALID_KINDS, RB_SUM_INT64);
        rb_world_reduce(world, firsts, RB_INVALID_KINDS, RB_MIN_INT64);
        /* Legs may meet the same rows, so their counts do not add up. */
        rb_invalid_count *known =
            &found->invalid[rb_job_has_one_operand(job) ? 0 : input * PER_INPUT];
        for (rb_invalid_kind kind = 0; kind < RB_INVALID_KINDS; kind++) {
            if (known[kind].rows == 0 || firsts[kind] < known[kind].first)
                known[kind].first = firsts[kind];
            known[kind].rows = rb_max(known[kind].rows, rows[kind]);
        }
    }
}

static void warn_of_rows(const rb_job *job, rb_input input, rb_invalid_kind kind,
                         rb_invalid_count count, bool may_be_more) {
    static const char *const findings[RB_INVALID_ROW_KINDS] = {
        [RB_INVALID_NAN] = "with NaN",
        [RB_INVALID_INFINITY] = "with an infinite value",
        [RB_INVALID_NEGATIVE] = "with a negative value",
        [RB_INVALID_ZERO] = "of zeros",
        [RB_INVALID_CONSTANT] = "whose values are all equal",
    };
    const char *which = may_be_more ? "such as row" : count.rows > 1 ? "the first is row" : "row";
    rb_warn("%s has %s%s %s (%s %" PRId64 "); the metric %s NaN for such a row%s",
            job->inputs[input].source->name, may_be_more ? "at least " : "",
            rb_count_text(count.rows, "row").text, findings[kind], which, count.first,
            kind == RB_INVALID_INFINITY ? "can give" : "gives",
            rb_keep_searches(job->params.selection) ? ", and a NaN is never listed" : "");
}

/* A sample with no calls shares none with any other, so it is the one to name. */
static void warn_of_samples(const rb_invalid_count *counts) {
    rb_invalid_count samples = counts[RB_INVALID_NO_CALLS],
                     pairs = counts[RB_INVALID_NO_SHARED_CALLS];
    if (samples.rows > 0)
        rb_warn("sample %" PRId64 " has no calls in the variants that are used%s; V is NaN for "
                "all the pairs of such a sample",
                samples.first, samples.rows > 1 ? ", and it is not the only one" : "");
    else if (pairs.rows > 0)
        rb_warn("samples %" PRId64 " and %" PRId64 " have no variant that is called in both; V is "
                "NaN for such a pair",
                pairs.first >> RB_SAMPLE_BITS, pairs.first & UINT32_MAX);
}

/* Names the first entry in a part of an operand's row that is not finite. False if it finds none.
 */
static bool blame_entry(rb_operand operand, int64_t row, rb_span cols) {
    enum { AT_ONCE = 8192 };
    double values[AT_ONCE];
    for (int64_t first = cols.first; operand.source && first < rb_end(cols); first += AT_ONCE) {
        rb_block part = {{row, 1}, rb_overlap((rb_span){first, AT_ONCE}, cols)};
        rb_view into = rb_view_dense(values, RB_F64, 1, part.cols.count);
        if (rb_operand_read_doubles(operand, part, into, 1) != RB_OK) return false;
        for (int64_t at = 0; at < into.cols; at++) {
            if (isfinite(values[at])) continue;
            bool is_as_seen = operand.transposed == operand.source->is_transposed;
            rb_warn("%s holds %s in row %" PRId64 ", column %" PRId64 ", and perhaps elsewhere; "
                    "no sum that takes it in is finite",
                    operand.source->name, isnan(values[at]) ? "NaN" : "an infinite value",
                    is_as_seen ? row : first + at, is_as_seen ? first + at : row);
            return true;
        }
    }
    return false;
}

static void warn_of_entry(const rb_job *job, int64_t number) {
    int64_t row = job->rows.first + number / job->n, col = number % job->n;
    rb_span depth = {0, job->k};
    if (blame_entry(job->inputs[RB_A], row, depth) || blame_entry(job->inputs[RB_B], col, depth) ||
        blame_entry(job->inputs[RB_WEIGHTS], 0, depth) ||
        blame_entry(job->init, row, (rb_span){col, 1}))
        return;
    rb_warn("the result overflows %s in row %" PRId64 ", column %" PRId64
            ", and perhaps elsewhere%s",
            rb_type_name(job->params.result_type), row, col,
            job->params.result_type == RB_F32 ? "; --dtype f64 has the range" : "");
}

void rb_flaws_warn(const rb_job *job, const rb_findings_so_far *found, bool may_be_more) {
    const rb_invalid_count *counts = found->invalid;
    if (rb_job_is_kinship(job)) {
        warn_of_samples(counts);
    } else if (rb_job_is_product(job)) {
        if (counts[RB_INVALID_ENTRY].rows > 0) warn_of_entry(job, counts[RB_INVALID_ENTRY].first);
    } else {
        for (rb_input input = RB_A; input <= RB_B; input++, counts += PER_INPUT)
            for (rb_invalid_kind kind = 0; kind < RB_INVALID_ROW_KINDS; kind++)
                if (counts[kind].rows > 0)
                    warn_of_rows(job, input, kind, counts[kind], may_be_more);
    }
}
