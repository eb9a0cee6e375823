#include "io/output.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "io/file.h"
#include "io/page_lock.h"
#include "io/side_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

rb_output rb_output_named(const char *path, bool force, bool sync) {
    rb_output output = {.path = path, .force = force, .sync = sync, .writer = -1, .claim = -1};
    snprintf(output.partial_path, sizeof output.partial_path, "%s.partial", path);
    return output;
}

static rb_status fail_name_taken(const rb_output *output) {
    return rb_fail("%s already exists; choose another name, or add --force to replace it",
                   output->path);
}

rb_status rb_output_check_place(const rb_output *output) {
    struct stat found;
    if (stat(output->path, &found) == 0 && !S_ISREG(found.st_mode))
        return rb_fail("%s is %s; give -o the name of a regular file", output->path,
                       S_ISDIR(found.st_mode) ? "a folder" : "a device or a pipe");
    return rb_check_writable(output->partial_path);
}

bool rb_output_has_journal(const rb_output *output) {
    return access(rb_side_path_for(output->partial_path, RB_JOURNAL).text, F_OK) == 0;
}

rb_status rb_output_check(const rb_output *output) {
    struct stat found;
    RB_TRY(rb_output_check_place(output));
    if (output->force || lstat(output->path, &found) != 0) return RB_OK;
    if (!rb_output_has_journal(output)) return fail_name_taken(output);
    return rb_fail("%s already exists, and so does the work of a run that was to replace it; add "
                   "--force --resume to continue that, or --force alone to start afresh",
                   output->path);
}

rb_status rb_fail_left_over(const rb_output *output) {
    return rb_fail("%s is left from a run that did not finish; add --resume to continue it, or "
                   "--force to start afresh",
                   output->partial_path);
}

/* The lock dies with its holder, and covers a byte that no data reaches. Where the file system
 * has no locks, we go without. */
static bool is_locked(int descriptor) {
    struct flock lock = {.l_type = F_WRLCK, .l_start = INT64_MAX - 1, .l_len = 1};
    return fcntl(descriptor, F_OFD_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES);
}

/* A killed process keeps its lock while it gives its GPU back, which can outlast its launcher. */
static bool is_held_by_another(int descriptor) {
    const double patience = 5;
    for (double since = rb_now(); is_locked(descriptor); rb_sleep(0.05))
        if (rb_now() > since + patience) return true;
    return false;
}

/* False if another job renamed the file between our open and our lock. */
static bool still_has_name(int descriptor, const char *path) {
    struct stat opened, named;
    return fstat(descriptor, &opened) == 0 && lstat(path, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

rb_status rb_output_lock(rb_output *output) {
    const char *partial = output->partial_path;
    int descriptor = open(partial, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool was_there = descriptor < 0 && errno == EEXIST;
    if (was_there) descriptor = open(partial, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0) return rb_fail_writing(partial);
    if (is_held_by_another(descriptor) || !still_has_name(descriptor, partial)) {
        close(descriptor);
        return rb_fail("another job is writing %s; wait for it, or choose another name",
                       output->path);
    }
    output->claim = descriptor;
    output->is_left_over = output->is_kept = was_there || rb_output_has_journal(output);
    return RB_OK;
}

rb_status rb_output_clear(rb_output *output) {
    rb_side_files_remove(output->partial_path);
    output->is_kept = false;
    /* A journal that came back after a power cut would vouch for what is no longer there. */
    if (output->is_left_over && output->sync) RB_TRY(rb_sync_folder(output->partial_path));
    return ftruncate(output->claim, 0) == 0 ? RB_OK : rb_fail_writing(output->partial_path);
}

static int64_t data_bytes(const rb_skeleton *skeleton) {
    double bytes = 0;
    for (int i = 0; i < skeleton->dataset_count; i++) {
        const rb_dataset *dataset = &skeleton->datasets[i];
        bytes += (double)dataset->shape.rows * (double)dataset->shape.cols *
                 (double)rb_type_size(dataset->type);
    }
    return bytes < 0x1p62 ? (int64_t)bytes : INT64_MAX;
}

/* HDF5 extends a file sparsely, so to HDF5 any size fits. */
static rb_status check_space(const rb_output *output, int64_t bytes) {
    struct statvfs disk;
    if (fstatvfs(output->claim, &disk) != 0 || disk.f_blocks == 0) return RB_OK; /* unknown */
    int64_t free_bytes = (int64_t)(disk.f_bavail * disk.f_frsize);
    if (bytes <= free_bytes) return RB_OK;
    return rb_fail("%s needs %s, but its disk has only %s of free space; free some, or write to "
                   "another disk",
                   output->path, rb_bytes_text(bytes).text, rb_bytes_text(free_bytes).text);
}

static rb_status reserve_space(const rb_output *output) {
    struct stat file;
    if (fstat(output->claim, &file) != 0) return rb_fail_writing(output->partial_path);
    if (fallocate(output->claim, 0, 0, file.st_size) == 0 || errno == EOPNOTSUPP || errno == ENOSYS)
        return RB_OK;
    return rb_fail_writing(output->partial_path);
}

rb_status rb_output_claim(rb_output *output) {
    RB_TRY(rb_output_check(output));
    RB_TRY(rb_output_lock(output));
    if (output->is_left_over && !output->force)
        return rb_fail("%s is left from a run that did not finish; add --force to start afresh",
                       output->partial_path);
    return rb_output_clear(output);
}

rb_status rb_output_create(rb_output *output, rb_skeleton *skeleton) {
    if (output->claim < 0) RB_TRY(rb_output_claim(output));
    /* The space of an earlier attempt counts as free. */
    if (ftruncate(output->claim, 0) != 0) return rb_fail_writing(output->partial_path);
    RB_TRY(check_space(output, data_bytes(skeleton)));
    RB_TRY(rb_skeleton_create(output->partial_path, skeleton));
    return reserve_space(output);
}

rb_status rb_output_create_bare(rb_output *output, int64_t bytes) {
    RB_TRY(rb_output_claim(output));
    RB_TRY(check_space(output, bytes));
    if (ftruncate(output->claim, bytes) != 0) return rb_fail_writing(output->partial_path);
    return bytes > 0 ? reserve_space(output) : RB_OK;
}

rb_status rb_output_open(rb_output *output) {
    output->writer = open(output->partial_path, O_WRONLY | O_CLOEXEC);
    return output->writer >= 0 ? RB_OK : rb_fail_writing(output->partial_path);
}

rb_status rb_output_write(const rb_output *output, const rb_dataset *dataset, rb_block block,
                          const void *from) {
    rb_file_matrix matrix = {output->writer, output->partial_path, dataset->offset,
                             dataset->shape.cols, rb_type_size(dataset->type)};
    RB_TRY((output->is_shared ? rb_write_under_lock : rb_file_write)(&matrix, block, from));
    /* Starting the disk now leaves less for the last fsync, which also reports any failure. */
    if (output->sync && block.cols.count == matrix.cols)
        (void)sync_file_range(output->writer, rb_file_offset(&matrix, block),
                              rb_cells(block) * matrix.item_bytes, SYNC_FILE_RANGE_WRITE);
    return RB_OK;
}

rb_status rb_output_sync(const rb_output *output) {
    return fsync(output->writer) == 0 ? RB_OK : rb_fail_writing(output->partial_path);
}

rb_status rb_output_finish(rb_output *output) {
    if (output->sync) RB_TRY(rb_output_sync(output));
    int closed = close(output->writer); /* NFS reports a full disk as late as this */
    output->writer = -1;
    return closed == 0 ? RB_OK : rb_fail_writing(output->partial_path);
}

rb_status rb_output_open_stream(rb_output *output, FILE **file) {
    RB_TRY(rb_output_claim(output));
    RB_TRY(rb_output_open(output));
    *file = fopen(output->partial_path, "we");
    return *file ? RB_OK : rb_fail_writing(output->partial_path);
}

rb_status rb_output_finish_stream(rb_output *output, FILE *file, rb_status written) {
    if (written != RB_OK) {
        fclose(file);
        return written;
    }
    RB_TRY(rb_file_close(file, output->partial_path));
    return rb_output_finish(output);
}

static int rename_without_replacing(const char *from, const char *to) {
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0) return 0;
    if (errno != EINVAL && errno != ENOSYS) return -1;
    if (access(to, F_OK) != 0) return rename(from, to); /* NFS and Lustre lack the flag */
    errno = EEXIST;
    return -1;
}

rb_status rb_output_commit(rb_output *output) {
    int renamed = output->force ? rename(output->partial_path, output->path)
                                : rename_without_replacing(output->partial_path, output->path);
    if (renamed != 0)
        return errno == EEXIST ? fail_name_taken(output) : rb_fail_writing(output->path);
    close(output->claim);
    output->claim = -1;
    if (output->sync && rb_sync_folder(output->path) != RB_OK)
        rb_warn("%s is complete, but a power cut could undo its new name: %s", output->path,
                rb_message());
    rb_side_files_remove(output->partial_path);
    return RB_OK;
}

void rb_output_close(rb_output *output) {
    if (output->writer >= 0) close(output->writer);
    if (output->claim >= 0 && !output->is_kept) {
        rb_side_files_remove(output->partial_path);
        unlink(output->partial_path);
    }
    if (output->claim >= 0) close(output->claim);
    output->writer = output->claim = -1;
}
