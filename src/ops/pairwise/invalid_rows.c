#include "ops/pairwise/kernel.h"

#include "base/context.h"
#include "engine/services.h"
#include "kernels/method.h"

/* One operand is looked over once. */
bool rb_seeks_invalid_rows(const rb_job *job, rb_input input) {
    if (job->depth.first > 0) return false;
    bool has_all_rows = job->rows.count == job->m;
    if (rb_job_has_one_operand(job) && has_all_rows != (input == RB_A)) return false;
    return rb_type_is_float(job->inputs[input].source->type) ||
           rb_metric_needs_stats(job->params.metric);
}

static rb_status look_over(rb_pipeline *pipeline, const rb_step *step, rb_input input, rb_span rows,
                           rb_row_stats *stats) {
    const rb_job *job = pipeline->job;
    rb_stats_pass pass = {
        .metric = job->params.metric,
        .panel = rb_input_view(pipeline, &step->places[input], (rb_block){rows, step->depth}),
        .stats = stats,
        .first_col = step->depth.first,
        .depth = job->k,
        .tally = &pipeline->buffers.invalid[input],
        .first_row = rows.first,
        .sums_moments = rb_has_exact_angles(&job->params),
    };
    RB_TRY(rb_start_work(pipeline));
    RB_TRY(pipeline->device->backend->find_row_stats(pipeline->device, &pass));
    return rb_finish_work(pipeline);
}

/* A stripe's first tile speaks for its rows of A, and the first stripe for the rows of B. */
rb_status rb_find_invalid_rows(rb_pipeline *pipeline, const rb_step *step, rb_input input,
                               rb_row_stats *stats) {
    const rb_job *job = pipeline->job;
    rb_span rows = input == RB_A ? step->stripe : step->b_rows;
    bool is_due = input == RB_A ? step->leads_stripe : step->stripe.first == job->rows.first;
    if (!is_due || rows.count == 0 || step->is_first_pass || !rb_seeks_invalid_rows(job, input))
        return RB_OK;
    if (input == RB_A || !rb_plan_leaves_gaps(pipeline->plan))
        return look_over(pipeline, step, input, rows, stats);
    rb_block tile = {step->stripe, rows};
    for (rb_span run = rb_needed_run(&job->needed, tile); run.count > 0;
         run = rb_next_needed_run(&job->needed, tile, run))
        RB_TRY(look_over(pipeline, step, input, run, stats));
    return RB_OK;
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
    rb_warn(job->ctx, "%s has %s%s %s (%s %" PRId64 "); the metric %s NaN for such a row%s",
            job->inputs[input].source->name, may_be_more ? "at least " : "",
            rb_count_text(count.rows, "row").text, findings[kind], which, count.first,
            kind == RB_INVALID_INFINITY ? "can give" : "gives",
            job->params.selects ? ", and a NaN is never listed" : "");
}

void rb_warn_of_invalid_rows(const rb_job *job, const rb_invalid_count *invalid, bool may_be_more) {
    for (rb_input input = RB_A; input <= RB_B; input++, invalid += RB_INVALID_KINDS)
        for (rb_invalid_kind kind = 0; kind < RB_INVALID_ROW_KINDS; kind++)
            if (invalid[kind].rows > 0) warn_of_rows(job, input, kind, invalid[kind], may_be_more);
}
