#include "ops/outer/outer.h"

#include "ops/common/inspection.h"
#include "ops/common/job_setup.h"
#include "ops/outer/kernel.h"
#include "ops/product/product.h"

static rb_status inspect(rb_job *job) {
    return job->params.centred ? rb_inspect_integers(job, true) : RB_OK;
}

static const rb_operation operation = {"outer", .kernel = &rb_kernel_outer, .inspect = inspect,
                                       .step = rb_outer_step, RB_PRODUCT_HOOKS};

static rb_status open_weights(rb_job *job, const char *argument) {
    rb_operand *weights = &job->inputs[RB_WEIGHTS];
    RB_TRY(rb_vector_open(job, "--weights", argument, "one weight for each column of X", weights));
    job->params.weights_per_column = 1;
    rb_shape x = rb_operand_shape(job->inputs[RB_A]);
    int64_t count = rb_job_width(job, RB_WEIGHTS);
    if (count == x.cols) return RB_OK;
    return rb_fail(job->ctx, "--weights %s has %s, but X (%s) has %s; they must match%s",
                   weights->source->name, rb_count_text(count, "value").text,
                   job->inputs[RB_A].source->name, rb_count_text(x.cols, "column").text,
                   count == x.rows ? ", and they would with X transposed: see --transpose" : "");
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

rb_status rb_outer_open(rb_context *ctx, const rb_outer_options *options,
                        const rb_result_options *result, rb_job *job) {
    *job = rb_job_new(ctx, &operation, "/V", result);
    job->is_sum = true;
    job->params.method = options->method;
    job->params.centred = options->centre;
    if (options->centre) job->first_pass = RB_FIRST_PASS;
    RB_TRY(rb_job_set_own(job, &(rb_weighting){options->weight, options->shift},
                          sizeof(rb_weighting)));
    RB_TRY(
        rb_job_open_operands(job, options->x, options->transpose, options->x, options->transpose));
    if (options->weights) RB_TRY(open_weights(job, options->weights));
    if (options->init) RB_TRY(rb_operand_open(job, options->init, false, &job->init));
    RB_TRY(rb_job_settle(job, result, RB_F64, true));
    return describe(options, job);
}
