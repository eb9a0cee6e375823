#include "ops/job_setup.h"

#include "base/digest.h"
#include "io/file.h"
#include "ops/key_sample.h"
#include "rule/rule.h"

#include <stdlib.h>
#include <unistd.h>

/* The caller frees `text`, after a failure too. */
static rb_status read_rule(const char *path, char **text, int64_t *length) {
    int descriptor;
    RB_TRY(rb_file_open(path, &descriptor, length));
    rb_status status = RB_OK;
    if (*length > RB_MOST_RULE_BYTES)
        status = rb_fail_usage("%s has %s, but a rule has at most %s; is it the right file?", path,
                               rb_bytes_text(*length).text, rb_bytes_text(RB_MOST_RULE_BYTES).text);
    else if (!(*text = calloc(*length + 1, 1)))
        status = rb_fail("out of host memory for %s", path);
    else
        status = rb_file_read(&(rb_file_matrix){descriptor, path, 0, *length, 1},
                              rb_block_of((rb_shape){1, *length}), *text);
    close(descriptor);
    return status;
}

static rb_status compile(const rb_pairwise_options *options, rb_job *job, rb_text *digest) {
    rb_rule_source source = {"--where", options->where, .may_join = options->method != RB_DIRECT};
    for (rb_input input = RB_A; input <= RB_B; input++) {
        source.types[input] = job->inputs[input].source->type;
        source.shapes[input] = rb_operand_shape(job->inputs[input]);
    }
    if (options->where) {
        source.length = (int64_t)strlen(options->where);
        source.is_expression = true;
        return rb_rule_compile(&source, &job->rule);
    }
    char *text = NULL;
    rb_status status = read_rule(options->rule, &text, &source.length);
    source.name = job->rule_path = options->rule;
    source.text = text;
    if (status == RB_OK && text) *digest = rb_digest(text, source.length);
    if (status == RB_OK) status = rb_rule_compile(&source, &job->rule);
    free(text);
    return status;
}

rb_status rb_rule_open(const rb_pairwise_options *options, const rb_result_options *result,
                       rb_job *job) {
    *job = rb_job_new("pairwise", "/records", &rb_kernel_rule, result);
    job->recipe.keep.mode = RB_KEEP_RULE;
    job->recipe.rule = &job->rule;
    job->counts_only = options->count;
    RB_TRY(rb_job_open_pair(job, options));
    rb_text digest = {""};
    RB_TRY(compile(options, job, &digest));
    RB_TRY(rb_job_settle(job, result, job->inputs[RB_A].source->type, false));
    job->k = job->depth.count = job->recipe.depth =
        rb_max(rb_job_width(job, RB_A), rb_job_width(job, RB_B));
    if (job->k > rb_kernel_rule.most_depth)
        return rb_fail("a rule takes rows of at most %" PRId64 " columns, but these have %" PRId64
                       "; check --transpose-a and --transpose-b",
                       rb_kernel_rule.most_depth, job->k);
    RB_TRY(rb_sample_keys(job, options->memory, &job->recipe.keys));
    return rb_job_describe_pair(job, options, options->where ? options->where : digest.text);
}
