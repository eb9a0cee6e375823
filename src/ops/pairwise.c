#include "ops/job_setup.h"

static rb_status check_shapes(const rb_job *job) {
    rb_shape a = rb_operand_shape(job->inputs[RB_A]), b = rb_operand_shape(job->inputs[RB_B]);
    if (a.cols == b.cols) return RB_OK;
    return rb_fail("A (%s) has %s but B (%s) has %" PRId64
                   "; rows are compared, so the counts must "
                   "match: check --transpose-a and --transpose-b",
                   job->inputs[RB_A].source->name, rb_count_text(a.cols, "column").text,
                   job->inputs[RB_B].source->name, b.cols);
}

rb_status rb_pairwise_open(const rb_pairwise_options *options, const rb_result_options *result,
                           rb_job *job) {
    *job = rb_job_new("pairwise", "/D", &rb_kernel_pairwise);
    job->recipe.metric = options->metric;
    RB_TRY(rb_job_open_operands(job, options->a, options->transpose_a,
                                options->b ? options->b : options->a,
                                options->b ? options->transpose_b : options->transpose_a));
    RB_TRY(check_shapes(job));
    return rb_job_settle(job, result, rb_job_natural_type(job), rb_job_has_one_operand(job));
}
