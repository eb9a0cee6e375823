/* Interrupts the program at a chosen call, and logs the order of its writes, syncs and renames.
 *
 * STRIKE_SIGNAL goes to the rank that STRIKE_RANK names, or with -1 to each, at its call number
 * STRIKE_AT of the kind STRIKE_CALL: "any", or a word of the log. Each read and write first waits
 * SLOW microseconds. */
#include "next.h"

#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>

enum { PAUSE_MICROSECONDS = 300000 };
enum { OTHER, PARTIAL, SAVED, JOURNAL, FOLDER, LOCK };

static long setting(const char *name) {
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : 0;
}

static int kind_of_path(const char *path) {
    const char *ending = strstr(path, ".partial");
    if (!ending) return OTHER;
    if (strcmp(ending, ".partial") == 0) return PARTIAL;
    if (strcmp(ending, ".partial.lock") == 0) return LOCK;
    return strstr(ending, ".saved-") ? SAVED : JOURNAL;
}

static int kind_of(int descriptor) {
    char link[64], path[4096] = "", folder[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (readlink(link, path, sizeof path - 1) < 0) return OTHER;
    return getcwd(folder, sizeof folder) && strcmp(path, folder) == 0 ? FOLDER : kind_of_path(path);
}

/* So that a short job is still there when its ranks have heard of a signal, all of them pause. */
static void pause_after_strike(void) {
    struct stat log;
    struct timespec now;
    const char *path = getenv("SHIM_LOG");
    if (!path || getenv("LOGS_ORDER") || stat(path, &log) != 0) return;
    clock_gettime(CLOCK_REALTIME, &now);
    long since =
        (now.tv_sec - log.st_mtim.tv_sec) * 1000000 + (now.tv_nsec - log.st_mtim.tv_nsec) / 1000;
    if (since < PAUSE_MICROSECONDS) usleep(PAUSE_MICROSECONDS - since);
}

static void happen(const char *what, long long a, long long b) {
    static atomic_long calls;
    const char *wanted = getenv("STRIKE_CALL");
    if (getenv("LOGS_ORDER")) log_call(what, a, b);
    if (wanted && gettid() != getpid()) pause_after_strike();
    if (!wanted || (setting("STRIKE_RANK") >= 0 && own_rank() != setting("STRIKE_RANK"))) return;
    if (strcmp(wanted, "any") != 0 && strcmp(wanted, what) != 0) return;
    if (++calls != setting("STRIKE_AT")) return;
    log_call("struck", 0, 0);
    kill(getpid(), (int)setting("STRIKE_SIGNAL"));
    pause_after_strike();
}

ssize_t preadv(int descriptor, const struct iovec *parts, int count, off_t offset) {
    if (gettid() == getpid()) { /* which reads headers, and verifies */
        happen("main-read", 0, 0);
    } else if (count > 1 || parts->iov_len > 16) { /* a narrow .bed takes countless tiny reads */
        usleep(setting("SLOW"));
        happen("read", 0, 0);
    }
    return NEXT(preadv64)(descriptor, parts, count, offset);
}

/* Some builds of it write their headers through our pwrite too. */
static bool is_hdf5(const void *caller) {
    Dl_info from;
    return dladdr(caller, &from) && strstr(from.dli_fname, "/libhdf5");
}

ssize_t pwrite(int descriptor, const void *data, size_t bytes, off_t offset) {
    int kind = is_hdf5(__builtin_return_address(0)) ? OTHER : kind_of(descriptor);
    if (kind != OTHER) usleep(setting("SLOW"));
    ssize_t written = NEXT(pwrite64)(descriptor, data, bytes, offset);
    if (kind != OTHER) happen(kind == PARTIAL ? "wrote" : "shelved", offset, written);
    return written;
}

/* A kill spares the page cache, so the tests need not depend on the speed of a disk. */
int fsync(int descriptor) {
    int kind = kind_of(descriptor);
    happen("sync", kind, 0);
    usleep(setting("SLOW"));
    happen(kind == JOURNAL ? "journaled" : "synced", kind, 0);
    return 0;
}

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, int) : 0;
    va_end(rest);
    if (flags & O_EXCL && kind_of_path(path) == LOCK) happen("claim", 0, 0);
    return NEXT(open64)(path, flags, mode);
}

/* The journal is written through stdio, which no library can come between. */
FILE *fopen(const char *path, const char *mode) {
    if (kind_of_path(path) == JOURNAL && mode[0] == 'a') happen("entry", 0, 0);
    return NEXT(fopen64)(path, mode);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags) {
    bool is_output = kind_of_path(from) == PARTIAL;
    happen(is_output ? "rename" : "new-journal", 0, 0);
    int outcome = NEXT(renameat2)(from_folder, from, to_folder, to, flags);
    if (is_output) happen("renamed", 0, 0);
    return outcome;
}

int rename(const char *from, const char *to) {
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}
