#include "engine/leftovers.h"

#include "base/log.h"
#include "engine/identity.h"
#include "engine/result.h"

#include <sys/stat.h>
#include <unistd.h>

static int64_t partial_bytes(const rb_output *output) {
    struct stat found;
    return fstat(output->claim, &found) == 0 ? found.st_size : -1;
}

static bool lies_in_job(const rb_job *job, rb_task task) {
    rb_block block = task.block;
    return rb_span_contains(job->rows, block.rows) && rb_span_contains(job->cols, block.cols) &&
           task.summed <= job->k;
}

static bool fits_job(const rb_job *job, const rb_journal *journal) {
    bool fits = true;
    for (int64_t at = 0; at < journal->tasks.count; at++)
        fits &= lies_in_job(job, journal->tasks.items[at]);
    for (int64_t at = 0; at < journal->kept.count; at++)
        fits &= lies_in_job(job, journal->kept.items[at].of);
    for (int64_t at = 0; at < journal->drafts.count; at++)
        fits &= lies_in_job(job, journal->drafts.items[at].of);
    return fits;
}

/* Adopts the earlier run's journal if the files bear it out. */
static rb_status adopt(const rb_job *job, const rb_output *output, const char *digest,
                       rb_journal *old, rb_journal *journal, bool *is_adopted) {
    bool is_found;
    RB_TRY(rb_journal_read(output->partial_path, old, &is_found));
    if (!is_found) return RB_OK;
    if (rb_facts_compare(&old->facts, &journal->facts) != RB_OK)
        return rb_fail("%s is the work of another job: %s; change that back, or start afresh with "
                       "--force and no --resume",
                       output->partial_path, rb_message());
    *is_adopted = fits_job(job, old) && (!rb_job_writes_in_place(job) ||
                                         (partial_bytes(output) == old->partial_bytes &&
                                          rb_skeleton_has_job(output->partial_path, digest)));
    if (!*is_adopted) return RB_OK;
    rb_journal_free(journal);
    *journal = *old;
    *old = (rb_journal){0};
    return RB_OK;
}

static rb_status resume(const rb_job *job, rb_output *output, rb_journal *journal,
                        const char *digest, rb_start *start) {
    rb_journal old = {0};
    bool is_adopted = false, is_done = *start == RB_AGAIN;
    /* A run that dies just after its rename leaves a journal that names the old output. */
    bool is_stale = is_done && job->init.source && partial_bytes(output) == 0;
    rb_status status = output->is_left_over && !is_stale
                           ? adopt(job, output, digest, &old, journal, &is_adopted)
                           : RB_OK;
    rb_journal_free(&old);
    RB_TRY(status);
    /* Only a job that adds to its own output can be complete, and yet have more to do. */
    if (is_done && !(is_adopted && job->init.source)) {
        *start = RB_NOTHING_TO_DO;
        return rb_output_clear(output);
    }
    if (!job->counts_only) RB_TRY(rb_output_check(output));
    *start = is_adopted ? RB_CONTINUED : RB_AFRESH;
    if (is_adopted) return RB_OK;
    if (partial_bytes(output) > 0 || rb_output_has_journal(output))
        rb_warn("%s or its journal is missing or damaged, so the job starts afresh",
                output->partial_path);
    return rb_output_clear(output);
}

rb_status rb_take_over(const rb_job *job, rb_output *output, bool resumes, rb_journal *journal,
                       rb_digests *digests, rb_start *start) {
    RB_TRY(rb_output_lock(output));
    RB_TRY(rb_identify(job, output->path, &journal->facts, digests));
    *start = rb_skeleton_has_job(output->path, digests->job.text) ? RB_AGAIN : RB_AFRESH;
    if (resumes) return resume(job, output, journal, digests->job.text, start);
    if (output->is_left_over && !output->force) return rb_fail_left_over(output);
    return rb_output_clear(output);
}
