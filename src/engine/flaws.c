#include "engine/flaws.h"

#include "base/log.h"
#include "base/text.h"

bool rb_flaws_are_sought(const rb_job *job, rb_input input) {
    if (job->recipe.kernel != &rb_kernel_pairwise || job->depth.first > 0) return false;
    bool has_all_rows = job->rows.count == job->m;
    if (rb_job_has_one_operand(job) && has_all_rows != (input == RB_A)) return false;
    return rb_type_is_float(job->inputs[input].source->type) ||
           rb_metric_surveys(job->recipe.metric);
}

enum { PER_INPUT = RB_JOURNAL_FLAWS / 2 };
_Static_assert((int)RB_FLAWS <= (int)PER_INPUT, "the journal has no room for so many flaws");

void rb_flaws_gather(const rb_world *world, const rb_job *job, const rb_flaw_tally *tallies,
                     rb_findings_so_far *found) {
    for (rb_input input = RB_A; input <= RB_B; input++) {
        int64_t rows[RB_FLAWS], firsts[RB_FLAWS];
        for (rb_flaw flaw = 0; flaw < RB_FLAWS; flaw++) {
            rows[flaw] = (int64_t)tallies[input].rows[flaw];
            firsts[flaw] = rows[flaw] ? (int64_t)~tallies[input].first_complement[flaw] : INT64_MAX;
        }
        rb_world_reduce(world, rows, RB_FLAWS, RB_SUM_INT64);
        rb_world_reduce(world, firsts, RB_FLAWS, RB_MIN_INT64);
        /* Legs may meet the same rows, so their counts do not add up. */
        rb_flaw_count *known = &found->flaws[rb_job_has_one_operand(job) ? 0 : input * PER_INPUT];
        for (rb_flaw flaw = 0; flaw < RB_FLAWS; flaw++) {
            if (known[flaw].rows == 0 || firsts[flaw] < known[flaw].first)
                known[flaw].first = firsts[flaw];
            known[flaw].rows = rb_max(known[flaw].rows, rows[flaw]);
        }
    }
}

static void warn_of_rows(const rb_job *job, rb_input input, rb_flaw flaw, rb_flaw_count count,
                         bool may_be_more) {
    static const char *const findings[RB_ROW_FLAWS] = {
        [RB_FLAW_NAN] = "with NaN",
        [RB_FLAW_INFINITY] = "with an infinite value",
        [RB_FLAW_NEGATIVE] = "with a negative value",
        [RB_FLAW_ZERO] = "of zeros",
        [RB_FLAW_CONSTANT] = "whose values are all equal",
    };
    const char *which = may_be_more ? "such as row" : count.rows > 1 ? "the first is row" : "row";
    rb_warn("%s has %s%s %s (%s %" PRId64 "); the metric %s NaN for such a row%s",
            job->inputs[input].source->name, may_be_more ? "at least " : "",
            rb_count_text(count.rows, "row").text, findings[flaw], which, count.first,
            flaw == RB_FLAW_INFINITY ? "can give" : "gives",
            rb_keep_searches(job->recipe.keep) ? ", and a NaN is never listed" : "");
}

/* A sample with no calls shares none with any other, so it is the one to name. */
static void warn_of_samples(const rb_flaw_count *counts) {
    rb_flaw_count samples = counts[RB_FLAW_NO_CALLS], pairs = counts[RB_FLAW_NO_SHARED_CALLS];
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
            bool is_as_seen = operand.turned == operand.source->is_turned;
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
            rb_type_name(job->recipe.result_type), row, col,
            job->recipe.result_type == RB_F32 ? "; --dtype f64 has the range" : "");
}

void rb_flaws_warn(const rb_job *job, const rb_findings_so_far *found, bool may_be_more) {
    const rb_flaw_count *counts = found->flaws;
    if (rb_job_is_kinship(job)) {
        warn_of_samples(counts);
    } else if (rb_job_is_product(job)) {
        if (counts[RB_FLAW_ENTRY].rows > 0) warn_of_entry(job, counts[RB_FLAW_ENTRY].first);
    } else {
        for (rb_input input = RB_A; input <= RB_B; input++, counts += PER_INPUT)
            for (rb_flaw flaw = 0; flaw < RB_ROW_FLAWS; flaw++)
                if (counts[flaw].rows > 0)
                    warn_of_rows(job, input, flaw, counts[flaw], may_be_more);
    }
}
