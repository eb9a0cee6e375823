#include "io/store/spill.h"

#include "io/store/permissions.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static bool open_file(rb_spill *spill, const char *partial_path, rb_side_id id, int flags) {
    *spill = (rb_spill){
        .id = id, .path = rb_side_path_of(partial_path, id), .lock = PTHREAD_MUTEX_INITIALIZER};
    flags |= O_NOFOLLOW | O_CLOEXEC;
    spill->descriptor = flags & O_CREAT ? rb_create_like(spill->path.text, flags, partial_path)
                                        : open(spill->path.text, flags);
    return spill->is_open = spill->descriptor >= 0;
}

rb_status rb_spill_create(rb_context *ctx, rb_spill *spill, const char *partial_path,
                          rb_side_id id) {
    return open_file(spill, partial_path, id, O_RDWR | O_CREAT | O_TRUNC)
               ? RB_OK
               : rb_fail_writing(ctx, spill->path.text);
}

rb_status rb_spill_reopen(rb_context *ctx, rb_spill *spill, const char *partial_path,
                          rb_side_id id) {
    if (open_file(spill, partial_path, id, O_RDONLY)) return RB_OK;
    return rb_fail(ctx, "cannot open %s, which holds saved work: %s; --resume does that work again",
                   spill->path.text, strerror(errno));
}

rb_status rb_spill_note(rb_context *ctx, rb_spill *spill, rb_saved_kind kind, rb_task of,
                        rb_span bytes) {
    spill->end = rb_max(spill->end, rb_end(bytes));
    pthread_mutex_lock(&spill->lock);
    rb_status status = rb_list_add(ctx, &spill->noted, {of, kind, spill->id, bytes});
    pthread_mutex_unlock(&spill->lock);
    return status;
}

rb_status rb_spill_take(rb_context *ctx, rb_spill *spill, int64_t count, rb_saved_list *into) {
    if (!spill->is_open) return RB_OK;
    rb_status status = RB_OK;
    pthread_mutex_lock(&spill->lock);
    for (; status == RB_OK && spill->taken < rb_min(count, spill->noted.count); spill->taken++)
        if (spill->noted.items[spill->taken].bytes.count > 0)
            status = rb_list_add(ctx, into, spill->noted.items[spill->taken]);
    pthread_mutex_unlock(&spill->lock);
    return status;
}

rb_status rb_spill_sync(rb_context *ctx, const rb_spill *spill) {
    if (!spill->is_open || fsync(spill->descriptor) == 0) return RB_OK;
    return rb_fail_writing(ctx, spill->path.text);
}

static bool close_file(rb_spill *spill) {
    if (!spill->is_open) return true;
    spill->is_open = false;
    rb_list_free(&spill->noted);
    return close(spill->descriptor) == 0;
}

rb_status rb_spill_close(rb_context *ctx, rb_spill *spill) {
    return close_file(spill) ? RB_OK : rb_fail_writing(ctx, spill->path.text);
}

void rb_spill_drop(rb_spill *spill) {
    close_file(spill);
}
