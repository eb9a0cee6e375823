#include "ops/job_setup.h"

#include "base/digest.h"
#include "io/file.h"
#include "io/text/lines.h"
#include "ops/key_sample.h"
#include "rule/rule.h"

#include <stdlib.h>
#include <unistd.h>

static rb_status check_size(const char *path, int64_t bytes) {
    if (bytes <= RB_MOST_RULE_BYTES) return RB_OK;
    return rb_fail_usage("%s has %s, but a rule has at most %s; is it the right file?", path,
                         rb_bytes_text(bytes).text, rb_bytes_text(RB_MOST_RULE_BYTES).text);
}

/* A stopped job knows its rule by the file's bytes, whatever their encoding. */
static rb_status digest_rule(const char *path, rb_text *digest) {
    int descriptor;
    int64_t size;
    RB_TRY(rb_file_open(path, &descriptor, &size));
    char *bytes = NULL;
    rb_status status = check_size(path, size);
    if (status == RB_OK && !(bytes = malloc(size + 1)))
        status = rb_fail("out of host memory for %s", path);
    if (status == RB_OK)
        status = rb_file_read(&(rb_file_matrix){descriptor, path, 0, size, 1},
                              rb_block_of((rb_shape){1, size}), bytes);
    if (status == RB_OK) *digest = rb_digest(bytes, size);
    free(bytes);
    close(descriptor);
    return status;
}

/* `text` has room for the longest rule, and is all zeros. */
static rb_status join_lines(rb_lines *lines, char *text, int64_t *length) {
    for (;;) {
        RB_TRY(rb_lines_next(lines));
        if (!lines->text) return RB_OK;
        if (lines->number > 1) text[(*length)++] = '\n';
        RB_TRY(check_size(lines->path, *length + lines->length));
        memcpy(text + *length, lines->text, lines->length);
        *length += lines->length;
    }
}

static rb_status compile_file(rb_rule_source source, const char *encoding, rb_rule *rule) {
    char *text = calloc(RB_MOST_RULE_BYTES + 1, 1);
    if (!text) return rb_fail("out of host memory for %s", source.name);
    source.text = text;
    rb_lines lines;
    rb_status status = rb_lines_open(source.name, encoding, &lines);
    if (status == RB_OK) status = join_lines(&lines, text, &source.length);
    if (status == RB_OK) status = rb_rule_compile(&source, rule);
    rb_lines_close(&lines);
    free(text);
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
    source.name = job->rule_path = options->rule;
    RB_TRY(digest_rule(options->rule, digest));
    return compile_file(source, job->encoding, &job->rule);
}

rb_status rb_rule_open(const rb_pairwise_options *options, const rb_result_options *result,
                       rb_job *job) {
    *job = rb_job_new("pairwise", "/records", &rb_kernel_rule, result);
    job->params.selection.mode = RB_KEEP_RULE;
    job->params.rule = &job->rule;
    job->counts_only = options->count;
    RB_TRY(rb_job_open_pair(job, options));
    rb_text digest = {""};
    RB_TRY(compile(options, job, &digest));
    RB_TRY(rb_job_settle(job, result, job->inputs[RB_A].source->type, false));
    job->k = job->depth.count = job->params.depth =
        rb_max(rb_job_width(job, RB_A), rb_job_width(job, RB_B));
    if (job->k > rb_kernel_rule.most_depth)
        return rb_fail("a rule takes rows of at most %" PRId64 " columns, but these have %" PRId64
                       "; check --transpose-a and --transpose-b",
                       rb_kernel_rule.most_depth, job->k);
    RB_TRY(rb_sample_keys(job, options->memory, &job->params.keys));
    return rb_job_describe_pair(job, options, options->where ? options->where : digest.text);
}
