#include "verify/check.h"

#include <tgmath.h>

rb_status rb_check_read(const rb_check *check, int dataset, double *into) {
    rb_shape shape = check->result->datasets[dataset].shape;
    RB_SCOPED(rb_check_close) rb_operand written = {0};
    if (shape.rows * shape.cols == 0) return RB_OK;
    RB_TRY(rb_check_open(check, dataset, &written));
    return rb_operand_read_doubles(written, rb_block_of(shape), into, 1);
}

rb_status rb_fail_entry(rb_context *ctx, int64_t row, int64_t col, double got,
                        const char *expected) {
    return rb_fail_with(ctx, RB_ERROR_VERIFY,
                        "entry (%" PRId64 ", %" PRId64 ") is %.17g but should be %s", row, col, got,
                        expected);
}

rb_status rb_plain_judge(const rb_job *job, rb_plain_value want, int64_t row, int64_t col,
                         double got, rb_verdict *verdict) {
    if (want.kind == RB_IS_OPEN) return RB_OK;
    if (want.kind == RB_IS_NAN)
        return isnan(got) ? RB_OK : rb_fail_entry(job->ctx, row, col, got, "NaN");
    if (got == INFINITY && want.value + want.allowed > rb_largest_of(job->params.result_type))
        return RB_OK;
    rb_wide error = fabs(got - want.value);
    if (!(error <= want.allowed) || isinf(want.value))
        return rb_fail_entry(job->ctx, row, col, got, rb_text_of("%.17Lg", want.value).text);
    rb_verdict_add(verdict, error, want.size, want.allowed);
    return RB_OK;
}

bool rb_is_surely_within(const rb_job *job, rb_plain_value want, double limit) {
    rb_wide key = want.value * job->params.selection.sign;
    if (want.kind != RB_IS_NUMBER) return false;
    return limit == INFINITY ||
           key + want.allowed < fminl(limit, rb_largest_of(job->params.result_type));
}

bool rb_is_perhaps_within(const rb_job *job, rb_plain_value want, double limit) {
    rb_wide key = want.value * job->params.selection.sign;
    return want.kind == RB_IS_NUMBER ? !(key - want.allowed > limit) : want.kind == RB_IS_OPEN;
}
