/* A spill file, which holds one rank's saved work, and the list of its contents. One thread writes
 * to it, while another may sync it and take from the list. */
#pragma once

#include "io/file.h"
#include "io/store/journal.h"

#include <pthread.h>

/* A zeroed one is closed, and syncing, taking from or closing it does nothing. */
typedef struct {
    bool is_open;
    int descriptor;
    rb_side_id id;
    rb_path path;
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

/* Records what a range of bytes that has been written holds. */
rb_status rb_spill_note(rb_context *ctx, rb_spill *spill, rb_saved_kind kind, rb_task of,
                        rb_span bytes);

/* Adds to `into` those of the first `count` records that are not empty and not yet taken. */
rb_status rb_spill_take(rb_context *ctx, rb_spill *spill, int64_t count, rb_saved_list *into);

rb_status rb_spill_sync(rb_context *ctx, const rb_spill *spill);

/* Fails if something that was written is lost. The file stays. */
rb_status rb_spill_close(rb_context *ctx, rb_spill *spill);

/* Closes it and ignores errors: for a file that was only read, has been synced, or has failed. */
void rb_spill_drop(rb_spill *spill);
