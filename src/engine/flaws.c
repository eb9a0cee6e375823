#include "engine/flaws.h"

#include "base/log.h"
#include "base/text.h"

bool rb_flaws_are_sought(const rb_job *job, rb_input input) {
    if (job->recipe.kernel != &rb_kernel_pairwise || job->depth.first > 0) return false;
    bool has_all_rows = job->rows.count == job->m;
    if (rb_job_has_one_operand(job) && has_all_rows != (input == RB_A)) return false;
    rb_type type = job->inputs[input].source->type;
    return rb_type_is_float(type) || rb_type_size(type) == 8 ||
           rb_metric_surveys(job->recipe.metric);
}

static void warn(const rb_job *job, rb_input input, rb_flaw flaw, int64_t rows, int64_t first,
                 bool may_be_more) {
    static const char *const findings[RB_FLAWS] = {
        [RB_FLAW_NAN] = "with NaN",
        [RB_FLAW_INFINITY] = "with an infinite value",
        [RB_FLAW_NEGATIVE] = "with a negative value",
        [RB_FLAW_ZERO] = "of zeros",
        [RB_FLAW_CONSTANT] = "whose values are all equal",
        [RB_FLAW_LATITUDE] = "with a latitude beyond a pole",
        [RB_FLAW_ROUNDED] = "with an integer of 2^53 or more",
    };
    if (flaw == RB_FLAW_NO_CALLS) {
        rb_warn("some pairs have no variant that is called in both, so their V is NaN; one has "
                "sample %" PRId64 " in it",
                first);
        return;
    }
    rb_text which = rb_text_of("%s %" PRId64,
                               may_be_more ? "such as row"
                               : rows > 1  ? "the first is row"
                                           : "row",
                               first);
    char outcome[160] = "";
    if (flaw == RB_FLAW_LATITUDE)
        rb_append(outcome, sizeof outcome, "haversine takes latitude, then longitude, in radians");
    else if (flaw == RB_FLAW_ROUNDED)
        rb_append(outcome, sizeof outcome,
                  "those are rounded to f64, except by --metric bits and by rules");
    else
        rb_append(outcome, sizeof outcome, "the metric %s NaN for such a row%s",
                  flaw == RB_FLAW_INFINITY ? "can give" : "gives",
                  rb_keep_searches(job->recipe.keep) ? ", and a NaN is never listed" : "");
    rb_warn("%s has %s%s %s (%s); %s", job->inputs[input].source->name,
            may_be_more ? "at least " : "", rb_count_text(rows, "row").text, findings[flaw],
            which.text, outcome);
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
        for (rb_flaw flaw = 0; flaw < RB_FLAWS; flaw++)
            if (rows[flaw] > known[flaw].rows)
                known[flaw] = (rb_flaw_count){rows[flaw], firsts[flaw]};
    }
}

void rb_flaws_warn(const rb_job *job, const rb_findings_so_far *found, bool may_be_more) {
    for (rb_input input = RB_A; input <= RB_B; input++)
        for (rb_flaw flaw = 0; flaw < RB_FLAWS; flaw++) {
            rb_flaw_count count = found->flaws[input * PER_INPUT + flaw];
            if (count.rows > 0) warn(job, input, flaw, count.rows, count.first, may_be_more);
        }
}
