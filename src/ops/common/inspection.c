#include "ops/common/inspection.h"

#include "job/signature.h"

rb_status rb_job_derive(rb_job *job, rb_input input, rb_derivation derivation) {
    rb_operand *inputs = job->inputs;
    bool is_shared = inputs[RB_A].source == inputs[RB_B].source;
    rb_status status = rb_operand_derive(job->ctx, &inputs[input], derivation);
    if (is_shared) inputs[RB_B].source = inputs[RB_A].source;
    job->params.a_type = inputs[RB_A].source->type;
    job->params.b_type = inputs[RB_B].source->type;
    return rb_world_agree(job->ctx->world, status);
}

rb_status rb_inspect_integers(rb_job *job, bool subtracts_means) {
    static const rb_bounds exact = {0x1p53 - 1, 0x1p53 - 1};
    bool has_wide_integers = false;
    for (rb_input input = RB_A, last = rb_job_has_one_operand(job) ? RB_A : RB_B; input <= last;
         input++) {
        rb_type type = job->inputs[input].source->type;
        rb_excess excess;
        RB_TRY(
            rb_find_excess(job, input, type == RB_I64 || type == RB_U64 ? &exact : NULL, &excess));
        has_wide_integers |= excess.is_found;
        /* Where each row's mean is subtracted, any other constant may go first. */
        if (excess.is_found && subtracts_means)
            RB_TRY(rb_job_derive(job, input, RB_LESS_FIRST_ENTRY));
    }
    if (!has_wide_integers) return RB_OK;
    job->params.splits_integers = !subtracts_means;
    return rb_world_agree(job->ctx->world,
                          rb_signature_add(job->ctx, &job->signature, RB_FORMULA " of differences",
                                           "exact for 64-bit integers"));
}
