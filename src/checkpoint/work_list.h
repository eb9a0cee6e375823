/* How far a job has come. Every rank holds the same, and the first keeps it in the journal. All the
 * calls are collective. */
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

    rb_journal journal; /* the last task is the next, or the one in hand */
    rb_digests digests; /* on the first rank */
    rb_start start;
    bool has_progress; /* on the disk */
    double safe_until; /* the work before this time is on the disk */
    int64_t next_serial;

    int64_t later_tasks, total_before; /* the task in hand */
    int64_t journaled_kept;
    rb_saved_list older_provisional; /* of the entry before the last, in case the last is torn */
} rb_work_list;

/* The first four fields come set. Takes the output's name, and with it any earlier run's work.
 * Free the work list after a failure too. */
rb_status rb_work_open(rb_work_list *self, bool resumes);
void rb_work_free(rb_work_list *self);

/* Starts the journal. A result that is written in place has been laid out by now. */
rb_status rb_work_begin(rb_work_list *self, const rb_result *result);

/* False if there is none left. */
bool rb_work_next_task(rb_work_list *self, rb_task *task);

/* A name for a new file of this rank's. */
rb_side_id rb_work_new_id(rb_work_list *self);

/* Half of the checkpoint is left for the saving itself. */
static inline double rb_work_interval(const rb_work_list *self) {
    return self->checkpoint / 2;
}

/* What one rank has done of the task in hand. */
typedef struct {
    rb_spill *kept, *provisional;
    int64_t kept_count;
    int64_t total;
    const rb_invalid_tally *invalid;
} rb_news;

/* Puts `rest` in place of the task in hand. With `is_synced`, all that the ranks have written for
 * the rest of it is on the disk, and the journal gets an entry. */
rb_status rb_work_record(rb_work_list *self, const rb_tasks *rest, const rb_news *news,
                         bool is_synced);

/* Reads some of the bytes of a saved state. This call alone is not collective. */
rb_status rb_work_read(const rb_work_list *self, const rb_saved *saved, rb_span bytes, void *into);
