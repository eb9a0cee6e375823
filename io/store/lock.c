#include "io/store/lock.h"

#include "base/clock.h"
#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A killed process keeps its lock while it releases its GPU, which can outlast its launcher. */
#define TIMEOUT_SECONDS 5.0

static bool is_held_by_another(int descriptor) {
    struct flock whole = {.l_type = F_WRLCK};
    return fcntl(descriptor, F_OFD_SETLK, &whole) != 0 && (errno == EAGAIN || errno == EACCES);
}

/* False if the last holder removed the file between our open and our lock. */
static bool still_has_name(int descriptor, const char *path) {
    struct stat opened, named;
    return fstat(descriptor, &opened) == 0 && lstat(path, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

static rb_status try_once(rb_context *ctx, rb_lock *lock, const char *path) {
    int descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    lock->was_there = descriptor < 0 && errno == EEXIST;
    if (lock->was_there) descriptor = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0) {
        bool is_just_released = lock->was_there && (errno == ENOENT || errno == ESTALE);
        return is_just_released ? RB_OK : rb_fail_writing(ctx, path);
    }
    if (!is_held_by_another(descriptor) && still_has_name(descriptor, path))
        lock->descriptor = descriptor;
    else
        close(descriptor);
    return RB_OK;
}

rb_status rb_lock_take(rb_context *ctx, rb_lock *lock, const char *path) {
    lock->descriptor = -1;
    for (double since = rb_now();; rb_sleep(0.05)) {
        RB_TRY(try_once(ctx, lock, path));
        if (lock->descriptor >= 0 || rb_now() > since + TIMEOUT_SECONDS) return RB_OK;
    }
}

void rb_lock_release(rb_lock *lock, const char *path, bool keeps_file) {
    if (lock->descriptor < 0) return;
    if (!keeps_file) unlink(path); /* first, so that only a holder ever removes the file */
    close(lock->descriptor);
    lock->descriptor = -1;
}
