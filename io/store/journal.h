/* The journal of an unfinished run: which job it is, and how far it has come, in terms that hold at
 * any rank count. docs/recovery.md gives the format. */
#pragma once

#include "base/span.h"
#include "io/store/side_files.h"
#include "io/string_list.h"

enum { RB_JOURNAL_FORMAT = 1, RB_JOURNAL_DATASETS = 3, RB_JOURNAL_INVALID_KINDS = 16 };

/* A block of the result that is still to be computed. */
typedef struct {
    rb_block block;
    int64_t summed; /* its sums over this much of the depth are saved */
} rb_task;

/* Whether `task` needs some of the saved sums of `earlier`. */
static inline bool rb_task_resumes_from(rb_task task, rb_task earlier) {
    return task.summed == earlier.summed &&
           rb_cells(rb_block_overlap(task.block, earlier.block)) > 0;
}

/* RB_SAVED_STATE is for any other sink, which chooses the format. */
typedef enum {
    RB_SAVED_PAIRS,
    RB_SAVED_NEIGHBOURS,
    RB_SAVED_SUMS,
    RB_SAVED_STATE,
    RB_SAVED_KINDS
} rb_saved_kind;

/* Saved work on a block of the result, which lies in a spill file and not yet in the output. */
typedef struct {
    rb_task of; /* `summed` is 0 except for sums */
    rb_saved_kind kind;
    rb_side_id file;
    rb_span bytes;
} rb_saved;

typedef RB_LIST_OF(rb_task) rb_tasks;
typedef RB_LIST_OF(rb_saved) rb_saved_list;

typedef struct {
    int64_t rows, first;
} rb_invalid_count;

/* What a run has found besides its result. */
typedef struct {
    int64_t total; /* for a job that only counts */
    rb_invalid_count invalid[RB_JOURNAL_INVALID_KINDS];
} rb_run_totals;

typedef struct {
    rb_strings signature; /* identifies the job: each item is a name, a tab and a value */
    /* the size of OUT.partial; its datasets' offsets */
    int64_t partial_bytes, offsets[RB_JOURNAL_DATASETS];

    rb_tasks tasks;
    rb_saved_list kept;        /* saved states that last until the job ends */
    rb_saved_list provisional; /* saved states that the next entry replaces */
    rb_run_totals found;
} rb_journal;

void rb_journal_free(rb_journal *journal);

/* Writes a journal anew, and replaces the old one in one step. */
rb_status rb_journal_write(rb_context *ctx, const char *partial_path, const rb_journal *journal,
                           bool sync);

/* Appends an entry and syncs it. The first `old_kept` items of `kept` are in the file already. */
rb_status rb_journal_append(rb_context *ctx, const char *partial_path, const rb_journal *journal,
                            int64_t old_kept);

/* Reads up to the last entry that is whole, and whose saved work is all there. With no such entry,
 * or no journal, `is_found` is false. Free the journal after a failure too. */
rb_status rb_journal_read(rb_context *ctx, const char *partial_path, rb_journal *journal,
                          bool *is_found);
