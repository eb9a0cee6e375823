#include "job/result.h"

static rb_result of_kinship(const rb_job *job, int64_t pairs) {
    rb_type type = job->params.result_type;
    rb_shape matrix = {job->rows.count, job->n};
    if (!rb_job_lists_pairs(job))
        return (rb_result){{{"/V", matrix, type}, {"/N", matrix, RB_I32}},
                           1 + job->params.kinship.is_standardised};
    return (rb_result){{{"/pairs", {pairs, 2}, RB_I64},
                        {"/value", {pairs, 1}, type, .is_vector = true},
                        {"/diagonal", {job->rows.count, 1}, type, .is_vector = true}},
                       3};
}

rb_result rb_result_of(const rb_job *job, int64_t pairs) {
    rb_type type = job->params.result_type;
    rb_shape lists = {job->rows.count, job->places};
    rb_dataset pair_list = {"/pairs", {pairs, 2}, RB_I64};
    if (job->counts_only) return (rb_result){0};
    if (rb_job_is_kinship(job)) return of_kinship(job, pairs);
    switch (job->params.selection.mode) {
    case RB_KEEP_TOP:
        return (rb_result){{{"/index", lists, RB_I64}, {"/distance", lists, type}}, 2};
    case RB_KEEP_WITHIN:
        return (rb_result){{pair_list, {"/distance", {pairs, 1}, type, .is_vector = true}}, 2};
    case RB_KEEP_RULE:
        return (rb_result){{pair_list, {job->dataset, {pairs, job->rule.emitted_count}, type}},
                           1 + (job->rule.emitted_count > 0)};
    case RB_KEEP_CONDENSED:
        return (rb_result){
            {{job->dataset, {job->n * (job->n - 1) / 2, 1}, type, .is_vector = true}}, 1};
    default: return (rb_result){{{job->dataset, {job->rows.count, job->n}, type}}, 1};
    }
}

void rb_result_add_names(const rb_job *job, rb_skeleton *skeleton) {
    rb_operand a = job->inputs[RB_A], b = job->inputs[RB_B];
    skeleton->names[RB_ROW_NAMES] = rb_operand_names(a, RB_ROW_NAMES);
    skeleton->names[RB_FAMILY_IDS] = rb_operand_names(a, RB_FAMILY_IDS);
    if (job->has_b || job->rows.count < job->m)
        skeleton->names[RB_COL_NAMES] = rb_operand_names(b, RB_ROW_NAMES);
}

int64_t rb_result_bytes(const rb_result *result) {
    int64_t bytes = 0;
    for (const rb_dataset *each = result->datasets; each < result->datasets + result->count; each++)
        bytes += each->shape.rows * each->shape.cols * rb_type_size(each->type);
    return bytes;
}

int64_t rb_job_result_bytes(const rb_job *job) {
    rb_result result = rb_result_of(job, 0);
    if (rb_keep_searches(job->params.selection)) return rb_result_bytes(&result);
    int64_t cells = rb_job_is_upper(job) ? (int64_t)rb_job_entries(job, job->rows)
                                         : job->rows.count * job->cols.count * (1 + job->has_image);
    int64_t bytes = 0;
    for (int at = 0; at < result.count; at++)
        bytes += cells * rb_type_size(result.datasets[at].type);
    return bytes;
}
