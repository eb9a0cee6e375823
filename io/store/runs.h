/* An external merge sort, in one file. A record begins with two int64 keys. Records arrive in
 * batches that are sorted already. */
#pragma once

#include "io/file.h"

/* Every RB_FAN_IN runs of one level merge into one of the next, which bounds the number of runs. */
enum { RB_FAN_IN = 16, RB_MOST_RUNS = 16 * RB_FAN_IN };

typedef struct {
    rb_context *ctx;
    rb_file_matrix file; /* a row for each record */
    int64_t end;         /* of all that was ever written */
    int64_t last_keys[2];
    char *buffer;
    int64_t buffer_records;

    /* Optional. Called between the writes of a merge, which stops if this fails. */
    rb_status (*may_go_on)(void *context);
    void *context;

    int count;
    struct rb_run {
        rb_span records;
        int level; /* merges that made it */
    } runs[RB_MOST_RUNS];
} rb_runs;

/* The file is open and empty, and stays the caller's. The buffer holds over RB_FAN_IN records. */
rb_runs rb_runs_in(rb_context *ctx, int descriptor, const char *path, int64_t record_bytes,
                   void *buffer, int64_t buffer_bytes);

/* Adds a sorted batch. Call rb_runs_compact() after each. */
rb_status rb_runs_add(rb_runs *self, const void *records, int64_t count);
/* Merges any level that is full. It is a separate call only so that it can be timed. */
rb_status rb_runs_compact(rb_runs *self);

/* Merges all that was added since the last call, and gives its range in the file. */
rb_status rb_runs_finish(rb_runs *self, rb_span *sorted);
rb_status rb_runs_read(const rb_runs *self, rb_span records, void *into);

/* Gives their disk space back, where the file system can. */
void rb_runs_discard(const rb_runs *self, rb_span records);
