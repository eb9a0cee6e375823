#include "ops/job_setup.h"

#include "rule/rule.h"

rb_job rb_job_new(const char *command, const char *dataset, const rb_kernel *kernel) {
    return (rb_job){.command = command,
                    .dataset = dataset,
                    .alpha = 1,
                    .beta = 1,
                    .recipe = {.kernel = kernel, .weight = 1, .metric = RB_DOT}};
}

rb_text rb_shape_text(rb_shape shape) {
    return rb_text_of("%" PRId64 " x %" PRId64, shape.rows, shape.cols);
}

rb_status rb_operand_open(const char *argument, bool turned, rb_operand *operand) {
    RB_TRY(rb_source_open(argument, RB_FIND_MATRIX, &operand->source));
    operand->turned = turned != operand->source->is_turned;
    return RB_OK;
}

rb_status rb_job_open_operands(rb_job *job, const char *a, bool a_turned, const char *b,
                               bool b_turned) {
    rb_operand *inputs = job->inputs;
    RB_TRY(rb_operand_open(a, a_turned, &inputs[RB_A]));
    if (strcmp(a, b) != 0) return rb_operand_open(b, b_turned, &inputs[RB_B]);
    inputs[RB_B] = (rb_operand){inputs[RB_A].source, b_turned != inputs[RB_A].source->is_turned};
    return RB_OK;
}

rb_status rb_job_open_pair(rb_job *job, const rb_pairwise_options *options) {
    return rb_job_open_operands(job, options->a, options->transpose_a,
                                options->b ? options->b : options->a,
                                options->b ? options->transpose_b : options->transpose_a);
}

void rb_job_close(rb_job *job) {
    if (job->inputs[RB_B].source == job->inputs[RB_A].source) job->inputs[RB_B].source = NULL;
    for (rb_input input = 0; input < RB_INPUTS; input++) rb_source_close(job->inputs[input].source);
    rb_source_close(job->init.source);
    rb_rule_free(&job->rule);
    *job = (rb_job){0};
}

rb_type rb_job_natural_type(const rb_job *job) {
    const rb_source *matrices[] = {job->inputs[RB_A].source, job->inputs[RB_B].source,
                                   job->init.source};
    for (int i = 0; i < RB_COUNT(matrices); i++)
        if (matrices[i] && (matrices[i]->read_calls ||
                            (matrices[i]->type != RB_F32 && matrices[i]->type != RB_F16)))
            return RB_F64;
    return RB_F32;
}

static rb_status choose_rows(rb_job *job, const rb_result_options *result) {
    job->has_row_range = result->rows.count >= 0;
    job->rows = job->has_row_range ? result->rows : (rb_span){0, job->m};
    if (result->rows_to_end) job->rows.count = rb_max(0, job->m - job->rows.first);
    if (rb_end(job->rows) <= job->m) return RB_OK;
    return rb_fail("--rows reaches %" PRId64 ", but the result has only %s; the range counts from "
                   "0 and leaves its end out",
                   rb_end(job->rows), rb_count_text(job->m, "row").text);
}

rb_status rb_job_settle(rb_job *job, const rb_result_options *result, rb_type default_type,
                        bool symmetric) {
    job->m = rb_operand_shape(job->inputs[RB_A]).rows;
    job->n = rb_operand_shape(job->inputs[RB_B]).rows;
    job->k = job->recipe.depth = rb_operand_shape(job->inputs[RB_A]).cols;
    job->recipe.a_type = job->inputs[RB_A].source->type;
    job->recipe.b_type = job->inputs[RB_B].source->type;
    job->recipe.result_type = result->dtype == RB_TYPES ? default_type : result->dtype;
    RB_TRY(choose_rows(job, result));
    job->symmetric = symmetric && job->rows.count == job->m;

    int64_t width = rb_keep_searches(job->recipe.keep) ? job->places : job->n;
    if ((double)job->rows.count * (double)width > 0x1p56)
        return rb_fail("the result would be %s, which no disk holds; compute a part with --rows",
                       rb_shape_text((rb_shape){job->rows.count, width}).text);
    if (!job->init.source) return RB_OK;
    rb_shape init = rb_operand_shape(job->init);
    if (init.rows == job->m && init.cols == job->n) return RB_OK;
    rb_shape needed = job->turned ? (rb_shape){job->n, job->m} : (rb_shape){job->m, job->n};
    return rb_fail("--init %s is %s, but the result is %s; their shapes must match",
                   job->init.source->name, rb_shape_text(job->init.source->shape).text,
                   rb_shape_text(needed).text);
}
