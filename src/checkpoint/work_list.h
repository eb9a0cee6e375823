/* The tasks that are left of a job, and its saved states. Every rank holds the same list, and the
 * first rank writes it to the journal. The calls are collective. */
#pragma once

#include "checkpoint/leftovers.h"
#include "io/store/spill.h"
#include "job/result.h"
#include "mpi/world.h"

typedef struct {
    const rb_world *world;
    const rb_job *job;
    rb_output *output; /* NULL for a job with no output, which keeps no journal */
    double checkpoint; /* the most seconds of work that a kill may lose */

    /* Spill files are named after this: the partial output, or `scratch`. NULL for a
     * job that saves nothing. */
    const char *spill_base;
    char *scratch;

    rb_journal journal; /* its last task is the current or the next one */
    rb_digests digests; /* on the first rank */
    rb_start start;
    bool has_progress; /* the journal on the disk records some work */
    double safe_until; /* the work before this time is on the disk */
    int64_t next_serial;

    int64_t later_tasks, total_before; /* tasks after the current one; the total before it */
    int64_t journaled_kept;
    /* states of the previous entry, in case the last one is torn */
    rb_saved_list older_provisional;
} rb_work_list;

/* The caller sets the first four fields. Locks the output, and takes over any earlier run's work.
 * Free the work list after a failure too. */
rb_status rb_work_open(rb_work_list *self, bool resumes);
void rb_work_free(rb_work_list *self);

/* For one rank with no output: makes a private folder for spill files, which goes with the list. */
rb_status rb_work_use_scratch(rb_work_list *self);

/* Starts the journal. If the result is written in place, its file must exist by now. */
rb_status rb_work_begin(rb_work_list *self, const rb_result *result);

/* False if there is none left. */
bool rb_work_next_task(rb_work_list *self, rb_task *task);

/* The ID for a new spill file of this rank. */
rb_side_id rb_work_new_id(rb_work_list *self);

/* The seconds between checkpoints: half of --checkpoint, which leaves time for the saving. */
static inline double rb_work_interval(const rb_work_list *self) {
    return self->checkpoint / 2;
}

/* What one rank has done of the current task. */
typedef struct {
    rb_spill *kept, *provisional;
    int64_t kept_count;
    int64_t total;
    const rb_invalid_tally *invalid;
} rb_task_progress;

/* Replaces the current task by `rest`. `is_synced` says that the ranks' finished work is on the
 * disk, and only then does the journal get an entry. */
rb_status rb_work_record(rb_work_list *self, const rb_tasks *rest, const rb_task_progress *progress,
                         bool is_synced);

/* Reads some of the bytes of a saved state. This call alone is not collective. */
rb_status rb_work_read(const rb_work_list *self, const rb_saved *saved, rb_span bytes, void *into);
