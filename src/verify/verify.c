#include "verify/verify.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "base/text.h"
#include "verify/plain.h"

#include <time.h>

rb_status rb_fail_entry(int64_t row, int64_t col, double got, const char *expected) {
    return rb_fail_with(RB_ERROR_VERIFY,
                        "entry (%" PRId64 ", %" PRId64 ") is %.17g but should be %s", row, col, got,
                        expected);
}

static rb_status run_check(const rb_check *check, rb_verdict *verdict) {
    if (rb_job_is_kinship(check->job))
        return rb_world_agree(check->world, rb_check_kinship(check, verdict));
    if (check->job->is_sum) return rb_check_product(check, verdict);
    if (check->job->params.rule) return rb_world_agree(check->world, rb_check_rule(check));
    bool has_lists = rb_keep_searches(check->job->params.selection);
    return rb_world_agree(check->world,
                          (has_lists ? rb_check_lists : rb_check_distances)(check, verdict));
}

rb_status rb_verify(const rb_world *world, const rb_job *job, const char *result_path,
                    const rb_pair_count *count, const rb_resources *resources) {
    double started = rb_now();
    /* A new key for each run, so that no fault can hide from every run in the same place. */
    uint64_t key = rb_random((uint64_t)time(NULL), (uint64_t)(started * 1e9));
    rb_world_broadcast(world, &key, sizeof key, 0);
    rb_verdict verdict = {0};
    rb_status status =
        run_check(&(rb_check){world, job, result_path, count, resources, key}, &verdict);
    if (status == RB_ERROR_VERIFY)
        rb_set_message("--verify failed, and the result is discarded: %s. %s, suspect the GPU, the "
                       "memory or the disk",
                       rb_message(),
                       job->is_sum && job->params.result_type == RB_F32
                           ? "If the inputs exceed the range of f32, use --dtype f64; if not"
                           : "Run again; if it fails again");
    RB_TRY(status);

    if (job->params.rule || job->counts_only) {
        rb_note("verified in %s: the sampled rows have the pairs that they should",
                rb_seconds_text(rb_now() - started).text);
        return RB_OK;
    }
    double worst[] = {verdict.worst_error, verdict.worst_share};
    rb_world_reduce(world, worst, RB_COUNT(worst), RB_MAX_DOUBLE);
    rb_note("verified in %s: the worst error is %.2g of its terms' total size, which is %.2g%% of "
            "the bound",
            rb_seconds_text(rb_now() - started).text, worst[0], 100 * worst[1]);
    return RB_OK;
}

bool rb_distance_is_right(const rb_kernel_params *params, rb_view a, rb_view b, double got) {
    rb_job job = {.params = *params, .k = a.cols};
    rb_plain_row x = {0}, y = {0};
    rb_plain_sums sums = {0};
    for (int64_t at = 0; at < job.k; at++) {
        rb_plain_scan(&x, &(double){rb_view_get(a, 0, at)}, (rb_span){at, 1});
        rb_plain_scan(&y, &(double){rb_view_get(b, 0, at)}, (rb_span){at, 1});
    }
    for (int64_t at = 0; at < job.k; at++) {
        double from_a = rb_view_get(a, 0, at), from_b = rb_view_get(b, 0, at);
        rb_plain_add(&job, &sums, (rb_plain_part){&x, &from_a, RB_F64},
                     (rb_plain_part){&y, &from_b, RB_F64}, 1);
    }
    rb_plain_value want = rb_plain_finish(&job, sums, &x, &y);
    return rb_plain_judge(&job, want, 0, 0, got, &(rb_verdict){0}) == RB_OK;
}
