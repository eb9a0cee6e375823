/* Sorts more records than memory holds, in a file.
 * A record begins with two int64 keys. Records arrive in batches that are sorted already. */
#pragma once

#include "io/file.h"

/* Runs merge as digits carry in base RB_FAN_IN, so there are never more than this. */
enum { RB_FAN_IN = 16, RB_MOST_RUNS = 16 * RB_FAN_IN };

typedef struct {
    rb_context *ctx;
    rb_file_matrix file; /* a row for each record */
    int64_t end;         /* of all that was ever written */
    int64_t last_keys[2];
    char *buffer;
    int64_t buffer_records;

    /* Optional. Asked between the writes of a merge, which ends if this fails. */
    rb_status (*may_go_on)(void *context);
    void *context;

    int count;
    struct rb_run {
        rb_span records;
        int level; /* merges that made it */
    } runs[RB_MOST_RUNS];
} rb_runs;

/* The file is open and empty, and stays the caller's. The buffer holds RB_FAN_IN + 1 records or
 * more. */
rb_runs rb_runs_in(rb_context *ctx, int descriptor, const char *path, int64_t record_bytes,
                   void *buffer, int64_t buffer_bytes);

/* Call rb_runs_tidy() after each. It is apart only so that it can be timed apart. */
rb_status rb_runs_add(rb_runs *self, const void *records, int64_t count);
rb_status rb_runs_tidy(rb_runs *self);

/* Merges all that was added since the last call, and tells where it lies. It stays there. */
rb_status rb_runs_finish(rb_runs *self, rb_span *sorted);
rb_status rb_runs_read(const rb_runs *self, rb_span records, void *into);

/* Gives their disk space back, where the file system can. */
void rb_runs_discard(const rb_runs *self, rb_span records);
