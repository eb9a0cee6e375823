#include "ops/job_setup.h"

static rb_status open_weights(rb_job *job, const char *argument) {
    rb_operand *weights = &job->inputs[RB_WEIGHTS];
    RB_TRY(rb_source_open(argument, RB_FIND_VECTOR, job->encoding, &weights->source));
    rb_shape stored = weights->source->shape, x = rb_operand_shape(job->inputs[RB_A]);
    if (stored.rows != 1 && stored.cols != 1)
        return rb_fail(
            "--weights %s is %s; it must be a vector, with one weight for each column of X",
            weights->source->name, rb_shape_text(stored).text);
    weights->transposed = stored.rows != 1;
    job->params.has_weight_vector = true;
    int64_t count = stored.rows * stored.cols;
    if (count == x.cols) return RB_OK;
    return rb_fail("--weights %s has %s, but X (%s) has %s; they must match%s",
                   weights->source->name, rb_count_text(count, "value").text,
                   job->inputs[RB_A].source->name, rb_count_text(x.cols, "column").text,
                   count == x.rows ? ", and they would with X turned: see --transpose" : "");
}

static rb_status describe(const rb_outer_options *options, rb_job *job) {
    rb_text weight = rb_exact_text(options->weight), shift = rb_exact_text(options->shift);
    const rb_signature_item signature[] = {
        {"X", .source = job->inputs[RB_A].source},
        {"--transpose", RB_GIVEN(options->transpose)},
        {"--weights", options->weights ? NULL : weight.text, job->inputs[RB_WEIGHTS].source},
        {"--shift", shift.text},
        {"--center", RB_GIVEN(options->centre)},
        {"--init", .source = job->init.source},
    };
    return rb_job_describe(job, signature, RB_COUNT(signature));
}

rb_status rb_outer_open(const rb_outer_options *options, const rb_result_options *result,
                        rb_job *job) {
    *job = rb_job_new("outer", "/V", &rb_kernel_outer, result);
    job->is_sum = true;
    job->params.method = options->method;
    job->params.centred = options->centre;
    job->params.weight = options->weight;
    job->params.shift = options->shift;
    RB_TRY(
        rb_job_open_operands(job, options->x, options->transpose, options->x, options->transpose));
    if (options->weights) RB_TRY(open_weights(job, options->weights));
    if (options->init) RB_TRY(rb_operand_open(job, options->init, false, &job->init));
    RB_TRY(rb_job_settle(job, result, RB_F64, true));
    return describe(options, job);
}
