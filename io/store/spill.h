/* One rank's file of saved work, and the list of what lies in it. One thread writes to it, and
 * another may sync it and take from the list meanwhile. */
#pragma once

#include "io/file.h"
#include "io/store/journal.h"

#include <pthread.h>

/* Zeros make one that is not open, on which all but writing does nothing. */
typedef struct {
    bool is_open;
    int descriptor;
    rb_side_id id;
    rb_side_path path;
    int64_t end; /* of what has been noted */

    pthread_mutex_t lock; /* for what follows */
    rb_saved_list noted;
    int64_t taken;
} rb_spill;

/* Drop it after a failure too. */
rb_status rb_spill_create(rb_context *ctx, rb_spill *spill, const char *partial_path,
                          rb_side_id id);
rb_status rb_spill_reopen(rb_context *ctx, rb_spill *spill, const char *partial_path,
                          rb_side_id id); /* to read */

static inline rb_file_matrix rb_spill_matrix(const rb_spill *spill, int64_t offset, int64_t cols,
                                             int64_t item_bytes) {
    return (rb_file_matrix){spill->descriptor, spill->path.text, offset, cols, item_bytes};
}

/* Tells what some bytes that have been written are. */
rb_status rb_spill_note(rb_context *ctx, rb_spill *spill, rb_saved_kind kind, rb_task of,
                        rb_span bytes);

/* Gives those of the first `count` notes that have any bytes, and were not given before. */
rb_status rb_spill_take(rb_context *ctx, rb_spill *spill, int64_t count, rb_saved_list *into);

rb_status rb_spill_sync(rb_context *ctx, const rb_spill *spill);

/* Fails if something that was written is lost. The file stays. */
rb_status rb_spill_close(rb_context *ctx, rb_spill *spill);

/* The same where nothing can be lost: it was only read, has been synced, or has failed. */
void rb_spill_drop(rb_spill *spill);
