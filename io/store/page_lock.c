#include "io/store/page_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <sys/vfs.h>

#define LARGEST_PAGE_BYTES (64 * RB_KIB) /* of any host */

static bool set_lock(int descriptor, short kind, rb_span bytes) {
    struct flock lock = {.l_type = kind, .l_start = bytes.first, .l_len = bytes.count};
    while (fcntl(descriptor, F_OFD_SETLKW, &lock) != 0)
        if (errno != EINTR) return false;
    return true;
}

/* When locking fails, only NFS is an error. Lustre is often mounted without locks, but it keeps all
 * hosts' pages coherent itself. */
static rb_status do_without(rb_context *ctx, const rb_file_matrix *matrix) {
    int error = errno;
    struct statfs found;
    if (fstatfs(matrix->descriptor, &found) == 0 && found.f_type != NFS_SUPER_MAGIC) return RB_OK;
    return rb_fail(
        ctx,
        "cannot lock a part of %s: %s; on NFS several hosts need locks, so run on one host, "
        "or write to another file system",
        matrix->path, strerror(error));
}

static rb_status write_pages(rb_context *ctx, const rb_file_matrix *matrix, rb_block block,
                             const void *from) {
    int64_t first = rb_round_down(rb_file_offset(matrix, block), LARGEST_PAGE_BYTES);
    int64_t end =
        rb_file_offset(matrix, (rb_block){{rb_end(block.rows) - 1}, {rb_end(block.cols)}});
    rb_span pages = {first, rb_round_up(end, LARGEST_PAGE_BYTES) - first};
    bool is_locked = set_lock(matrix->descriptor, F_WRLCK, pages);
    if (!is_locked) RB_TRY(do_without(ctx, matrix));
    rb_status status = rb_file_write(ctx, matrix, block, from);
    /* Unlocking is when NFS sends the pages. */
    bool is_sent = !is_locked || set_lock(matrix->descriptor, F_UNLCK, pages);
    return status == RB_OK && !is_sent ? rb_fail_writing(ctx, matrix->path) : status;
}

rb_status rb_write_under_lock(rb_context *ctx, const rb_file_matrix *matrix, rb_block block,
                              const void *from) {
    /* Threads share the descriptor's locks, so one could release another's. */
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    if (rb_cells(block) == 0) return RB_OK;
    pthread_mutex_lock(&one_at_a_time);
    rb_status status = write_pages(ctx, matrix, block, from);
    pthread_mutex_unlock(&one_at_a_time);
    return status;
}
