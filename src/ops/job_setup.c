#include "ops/job_setup.h"

#include "io/formats/plink/bed.h"
#include "ops/alignment.h"
#include "rule/rule.h"

#include <stdlib.h>

rb_job rb_job_new(const char *command, const char *dataset, const rb_kernel *kernel,
                  const rb_result_options *result) {
    return (rb_job){.command = command,
                    .dataset = dataset,
                    .encoding = result->encoding,
                    .by_position = result->by_position,
                    .alpha = 1,
                    .beta = 1,
                    .params = {.kernel = kernel, .weight = 1, .metric = RB_DOT}};
}

rb_text rb_shape_text(rb_shape shape) {
    return rb_text_of("%" PRId64 " x %" PRId64, shape.rows, shape.cols);
}

rb_status rb_operand_open(const rb_job *job, const char *argument, bool transposed,
                          rb_operand *operand) {
    RB_TRY(rb_source_open(argument, RB_FIND_MATRIX, job->encoding, &operand->source));
    operand->transposed = transposed != operand->source->is_transposed;
    return RB_OK;
}

rb_status rb_job_open_operands(rb_job *job, const char *a, bool a_transposed, const char *b,
                               bool b_transposed) {
    rb_operand *inputs = job->inputs;
    RB_TRY(rb_operand_open(job, a, a_transposed, &inputs[RB_A]));
    if (strcmp(a, b) != 0) return rb_operand_open(job, b, b_transposed, &inputs[RB_B]);
    inputs[RB_B] =
        (rb_operand){inputs[RB_A].source, b_transposed != inputs[RB_A].source->is_transposed};
    return RB_OK;
}

rb_status rb_job_open_pair(rb_job *job, const rb_pairwise_options *options) {
    job->has_b = options->b;
    return rb_job_open_operands(job, options->a, options->transpose_a,
                                options->b ? options->b : options->a,
                                options->b ? options->transpose_b : options->transpose_a);
}

void rb_job_close(rb_job *job) {
    if (job->inputs[RB_B].source == job->inputs[RB_A].source) job->inputs[RB_B].source = NULL;
    for (rb_input input = 0; input < RB_INPUTS; input++) rb_source_close(job->inputs[input].source);
    rb_source_close(job->init.source);
    rb_rule_free(&job->rule);
    rb_strings_free(&job->signature);
    *job = (rb_job){0};
}

rb_type rb_job_natural_type(const rb_job *job) {
    const rb_source *matrices[] = {job->inputs[RB_A].source, job->inputs[RB_B].source,
                                   job->init.source};
    for (int i = 0; i < RB_COUNT(matrices); i++)
        if (matrices[i] && (matrices[i]->read_packed ||
                            (matrices[i]->type != RB_F32 && matrices[i]->type != RB_F16)))
            return RB_F64;
    return RB_F32;
}

/* Parts have equal work, and the rows of an upper triangle get shorter. */
static int64_t start_of_part(const rb_job *job, int64_t part, int64_t parts) {
    double share = (double)part / (double)parts;
    return llround((double)job->m * (rb_job_is_upper(job) ? 1 - sqrt(1 - share) : share));
}

static rb_status choose_rows(rb_job *job, const rb_result_options *result) {
    job->has_row_range = result->rows.count >= 0;
    job->rows = job->has_row_range ? result->rows : (rb_span){0, job->m};
    if (result->rows_to_end) job->rows.count = rb_max(0, job->m - job->rows.first);
    if (result->parts > 0) {
        job->rows.first = start_of_part(job, result->part, result->parts);
        job->rows.count = start_of_part(job, result->part + 1, result->parts) - job->rows.first;
    }
    if (rb_end(job->rows) <= job->m) return RB_OK;
    return rb_fail("--rows reaches %" PRId64 ", but the result has only %s; the range counts from "
                   "0 and leaves its end out",
                   rb_end(job->rows), rb_count_text(job->m, "row").text);
}

static rb_status check_init_shape(const rb_job *job) {
    rb_shape init = rb_operand_shape(job->init);
    if (init.rows == job->m && init.cols == job->n) return RB_OK;
    rb_shape needed = job->transposed ? (rb_shape){job->n, job->m} : (rb_shape){job->m, job->n};
    return rb_fail("--init %s is %s, but the result is %s; their shapes must match",
                   job->init.source->name, rb_shape_text(job->init.source->shape).text,
                   rb_shape_text(needed).text);
}

rb_status rb_job_settle(rb_job *job, const rb_result_options *result, rb_type default_type,
                        bool symmetric) {
    job->m = rb_operand_shape(job->inputs[RB_A]).rows;
    job->n = rb_operand_shape(job->inputs[RB_B]).rows;
    job->k = job->params.depth = rb_operand_shape(job->inputs[RB_A]).cols;
    job->params.a_type = job->inputs[RB_A].source->type;
    job->params.b_type = job->inputs[RB_B].source->type;
    job->params.result_type = result->dtype == RB_TYPES ? default_type : result->dtype;
    job->cols = (rb_span){0, job->n};
    job->depth = (rb_span){0, job->k};
    RB_TRY(choose_rows(job, result));
    job->symmetric = symmetric && job->rows.count == job->m;

    int64_t width = rb_keep_searches(job->params.selection) ? job->places : job->n;
    if ((double)job->rows.count * (double)width > 0x1p56)
        return rb_fail("the result would be %s, which no disk holds; compute a part with --rows",
                       rb_shape_text((rb_shape){job->rows.count, width}).text);
    if (job->init.source) RB_TRY(check_init_shape(job));
    return rb_align_inputs(job);
}

rb_status rb_job_describe_samples(rb_job *job, const char *operand, const rb_source *source) {
    const rb_bed_lists *lists = rb_bed_lists_of(source);
    if (!lists || !lists->fam.is_irregular) return RB_OK;
    return rb_signature_add(
        &job->signature, rb_text_of(RB_FORMULA " for the samples of %s", operand).text,
        "%s, by the form of the .fam", rb_count_text(lists->fam.count, "sample").text);
}

rb_status rb_job_describe(rb_job *job, const rb_signature_item *signature, int count) {
    rb_strings *all = &job->signature;
    RB_TRY(rb_signature_add(all, "the command", "%s", job->command));
    for (const rb_signature_item *item = signature; item < signature + count; item++) {
        RB_TRY(item->value ? rb_signature_add(all, item->name, "%s", item->value)
                           : rb_signature_add_source(all, item->name, item->source));
        if (item->source) RB_TRY(rb_job_describe_samples(job, item->name, item->source));
    }
    if (job->recoded)
        RB_TRY(rb_signature_add(all, RB_FORMULA " for swapped alleles", "recode %" PRId64,
                                job->recoded));
    if (job->has_row_range)
        RB_TRY(rb_signature_add(all, "--rows", "%" PRId64 ":%" PRId64, job->rows.first,
                                rb_end(job->rows)));
    return rb_signature_add(all, "--dtype", "%s", rb_type_name(job->params.result_type));
}

rb_text rb_exact_text(double value) {
    rb_text text;
    for (int digits = 15;; digits++) {
        text = rb_text_of("%.*g", digits, value);
        if (digits == 17 || strtod(text.text, NULL) == value) return text;
    }
}

rb_status rb_job_describe_pair(rb_job *job, const rb_pairwise_options *options, const char *rule) {
    rb_text p = rb_exact_text(options->p), within = rb_exact_text(options->within);
    rb_text top = rb_text_of("%" PRId64, options->top);
    const rb_signature_item signature[] = {
        {"A", .source = job->inputs[RB_A].source},
        {"B", .source = options->b ? job->inputs[RB_B].source : NULL},
        {"--transpose-a", RB_GIVEN(options->transpose_a)},
        {"--transpose-b", RB_GIVEN(options->transpose_b)},
        {"--metric", rule ? NULL : rb_metric_name(options->metric)},
        {"--p", options->metric == RB_MINKOWSKI ? p.text : NULL},
        {"--condensed", RB_GIVEN(options->mode == RB_KEEP_CONDENSED)},
        {"--top", options->mode == RB_KEEP_TOP ? top.text : NULL},
        {"--within", options->mode == RB_KEEP_WITHIN ? within.text : NULL},
        {options->where ? "--where" : "the digest of --rule", rule},
        {"--count", RB_GIVEN(options->count)},
    };
    return rb_job_describe(job, signature, RB_COUNT(signature));
}
