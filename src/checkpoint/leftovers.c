#include "checkpoint/leftovers.h"

#include "base/context.h"
#include "job/sink.h"

#include <sys/stat.h>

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
    for (int64_t at = 0; at < journal->provisional.count; at++)
        fits &= lies_in_job(job, journal->provisional.items[at].of);
    return fits;
}

typedef struct {
    const rb_job *job;
    rb_output *output;
    const rb_digests *digests;
    bool is_done;     /* OUT is this job's result */
    bool is_outdated; /* OUT is the result of the same request, by an earlier formula */
    bool is_in_place; /* OUT is also an input, so a second run changes the result */
} takeover;

/* What an earlier run's journal is good for. */
typedef enum { NO_WORK, DAMAGED_WORK, OUTDATED_WORK, USABLE_WORK } verdict;

/* A run that dies just after its rename leaves a journal that describes the OUT it replaced. */
static bool has_just_committed(const takeover *self, const rb_journal *old) {
    return (self->is_done || self->is_outdated) && self->is_in_place &&
           partial_bytes(self->output) == 0 &&
           rb_signature_has_digest(&old->signature, self->digests->request);
}

static bool matches_files(const takeover *self, const rb_journal *old) {
    if (!fits_job(self->job, old)) return false;
    return !rb_job_writes_in_place(self->job) ||
           (partial_bytes(self->output) == old->partial_bytes &&
            rb_skeleton_has_job(self->output->partial_path, self->digests->job.text));
}

/* Classifies an earlier run's work. Fails if it belongs to another job. */
static rb_status judge(const takeover *self, const rb_strings *signature, rb_journal *old,
                       verdict *work) {
    const rb_output *output = self->output;
    bool is_found;
    RB_TRY(rb_journal_read(self->job->ctx, output->partial_path, old, &is_found));
    *work = partial_bytes(output) > 0 || rb_output_has_journal(output) ? DAMAGED_WORK : NO_WORK;
    if (!is_found) return RB_OK;
    if (rb_signature_compare(self->job->ctx, &old->signature, signature, RB_REQUEST) != RB_OK) {
        *work = NO_WORK;
        if (has_just_committed(self, old)) return RB_OK;
        return rb_fail(self->job->ctx,
                       "%s is the work of another job: %s; change that back, or start afresh with "
                       "--force and no --resume",
                       output->partial_path, rb_message(self->job->ctx).text);
    }
    if (rb_signature_compare(self->job->ctx, &old->signature, signature, RB_FORMULAS) != RB_OK)
        *work = OUTDATED_WORK;
    else if (matches_files(self, old))
        *work = USABLE_WORK;
    return RB_OK;
}

/* An outdated result is replaced only with --force: users may have added datasets to the file, and
 * other files may link to it. */
static rb_status check_outdated(const takeover *self, bool has_begun) {
    const char *path = self->output->path;
    if (self->is_in_place && !has_begun)
        return rb_fail(self->job->ctx,
                       "%s is this job's result already, but by an earlier rowblock's formula, and "
                       "it has replaced one of the inputs; restore that input, and run the job "
                       "with --force and no --resume",
                       path);
    if (self->is_in_place || self->output->force) return RB_OK;
    return rb_fail(self->job->ctx,
                   "%s is this job's result already, but by an earlier rowblock's formula; add "
                   "--force to compute it again",
                   path);
}

static rb_status act_on(const takeover *self, verdict work, rb_start *start) {
    rb_output *output = self->output;
    /* An in-place job may have finished once, and have a second run under way. */
    bool has_begun = work == USABLE_WORK || work == OUTDATED_WORK ||
                     rb_skeleton_has_job(output->partial_path, self->digests->job.text);
    if (self->is_done && self->is_in_place && work == DAMAGED_WORK && !has_begun)
        return rb_fail(self->job->ctx,
                       "%s is damaged, so it is unclear whether this job was to update %s once "
                       "more; if it was, use --force and no --resume, and if not, remove %s*",
                       output->partial_path, output->path, output->partial_path);
    if (self->is_done && !(self->is_in_place && has_begun)) {
        *start = RB_NOTHING_TO_DO;
        return rb_output_clear(output);
    }
    if (self->is_outdated) RB_TRY(check_outdated(self, has_begun));
    if (rb_job_has_datasets(self->job)) RB_TRY(rb_output_check(output));
    if (work == USABLE_WORK) {
        *start = RB_CONTINUED;
        rb_output_adopt(output);
        return RB_OK;
    }
    if (work == OUTDATED_WORK)
        rb_note(self->job->ctx,
                "the work in %s was done by another version's formula, so the job starts afresh",
                output->partial_path);
    if (work == DAMAGED_WORK)
        rb_warn(self->job->ctx, "%s or its journal is missing or damaged, so the job starts afresh",
                output->partial_path);
    return rb_output_clear(output);
}

static rb_status resume(const takeover *self, rb_journal *journal, rb_start *start) {
    rb_journal old = {0};
    verdict work;
    rb_status status = judge(self, &journal->signature, &old, &work);
    if (status == RB_OK) status = act_on(self, work, start);
    bool is_adopted = status == RB_OK && *start == RB_CONTINUED;
    rb_journal_free(is_adopted ? journal : &old);
    if (is_adopted) *journal = old;
    return status;
}

rb_status rb_take_over(const rb_job *job, rb_output *output, bool resumes, rb_journal *journal,
                       rb_digests *digests, rb_start *start) {
    RB_TRY(rb_output_lock(output));
    RB_TRY(rb_identify(job, output->path, &journal->signature, digests));
    takeover self = {job, output, digests, .is_in_place = rb_job_reads(job, output->path)};
    self.is_done = rb_skeleton_has_job(output->path, digests->job.text);
    self.is_outdated = !self.is_done && rb_skeleton_has_job(output->path, digests->request.text);
    *start = self.is_done ? RB_AGAIN : RB_AFRESH;
    if (resumes) return resume(&self, journal, start);
    if (output->is_left_over && !output->force) return rb_fail_left_over(output);
    if (rb_job_has_datasets(job))
        RB_TRY(rb_output_check(output)); /* the lock's last holder may have made OUT */
    return rb_output_clear(output);
}
