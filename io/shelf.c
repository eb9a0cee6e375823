#include "io/shelf.h"

#include "io/permissions.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static bool open_file(rb_shelf *shelf, const char *partial_path, rb_side_id id, int flags) {
    *shelf = (rb_shelf){
        .id = id, .path = rb_side_path_of(partial_path, id), .lock = PTHREAD_MUTEX_INITIALIZER};
    flags |= O_NOFOLLOW | O_CLOEXEC;
    shelf->descriptor = flags & O_CREAT ? rb_create_like(shelf->path.text, flags, partial_path)
                                        : open(shelf->path.text, flags);
    return shelf->is_open = shelf->descriptor >= 0;
}

rb_status rb_shelf_create(rb_shelf *shelf, const char *partial_path, rb_side_id id) {
    return open_file(shelf, partial_path, id, O_RDWR | O_CREAT | O_TRUNC)
               ? RB_OK
               : rb_fail_writing(shelf->path.text);
}

rb_status rb_shelf_reopen(rb_shelf *shelf, const char *partial_path, rb_side_id id) {
    if (open_file(shelf, partial_path, id, O_RDONLY)) return RB_OK;
    return rb_fail("cannot open %s, which holds saved work: %s; --resume does that work again",
                   shelf->path.text, strerror(errno));
}

rb_status rb_shelf_note(rb_shelf *shelf, rb_saved_kind kind, rb_task of, rb_span bytes) {
    shelf->end = rb_max(shelf->end, rb_end(bytes));
    pthread_mutex_lock(&shelf->lock);
    rb_status status = rb_list_add(&shelf->noted, {of, kind, shelf->id, bytes});
    pthread_mutex_unlock(&shelf->lock);
    return status;
}

rb_status rb_shelf_take(rb_shelf *shelf, int64_t count, rb_saved_list *into) {
    if (!shelf->is_open) return RB_OK;
    rb_status status = RB_OK;
    pthread_mutex_lock(&shelf->lock);
    for (; status == RB_OK && shelf->taken < rb_min(count, shelf->noted.count); shelf->taken++)
        if (shelf->noted.items[shelf->taken].bytes.count > 0)
            status = rb_list_add(into, shelf->noted.items[shelf->taken]);
    pthread_mutex_unlock(&shelf->lock);
    return status;
}

rb_status rb_shelf_sync(const rb_shelf *shelf) {
    if (!shelf->is_open || fsync(shelf->descriptor) == 0) return RB_OK;
    return rb_fail_writing(shelf->path.text);
}

static bool close_file(rb_shelf *shelf) {
    if (!shelf->is_open) return true;
    shelf->is_open = false;
    rb_list_free(&shelf->noted);
    return close(shelf->descriptor) == 0;
}

rb_status rb_shelf_close(rb_shelf *shelf) {
    return close_file(shelf) ? RB_OK : rb_fail_writing(shelf->path.text);
}

void rb_shelf_drop(rb_shelf *shelf) {
    close_file(shelf);
}
