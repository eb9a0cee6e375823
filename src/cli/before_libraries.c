/* Checks the ulimits before any shared library is initialised. OpenBLAS maps a buffer for each core
 * as it loads, and under a limit on memory it may spin for ever, before main() could say why. */
#include "base/clock.h"
#include "base/ulimit.h"
#include "cli/console.h"
#include "cli/launcher.h"
#include "cli/process.h"

#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

/* The OpenMP build of OpenBLAS maps one more buffer as it loads. The rest is for HDF5, MPI's start
 * and our smallest buffers. */
#define LEAST_SPARE_BYTES (RB_BLAS_BUFFER_BYTES + 64 * RB_MIB)

/* Enough for a job's own files. MPI needs a few dozen more, and does not fail cleanly. */
enum { LEAST_FILES = 16, LEAST_FILES_WITH_MPI = 64 };

/* Prints the error and exits. MPI has not started, so ranks other than 0 first sleep, and the
 * launcher usually ends them before they repeat it. */
static void refuse(void) {
    if (rb_launcher_rank() > 0) rb_sleep(5);
    rb_log_error(rb_message(rb_process).text);
    _exit(RB_ERROR);
}

static rb_status check_limits(void) {
    int64_t files = rb_raise_file_limit(), spare = rb_bytes_within_limit();
    int least_files = rb_launcher_rank() >= 0 ? LEAST_FILES_WITH_MPI : LEAST_FILES;
    if (files < least_files)
        return rb_fail(rb_process,
                       "ulimit -n allows only %" PRId64 " open files; raise it to %d or more",
                       files, least_files);
    if (spare >= LEAST_SPARE_BYTES) return RB_OK;
    rb_memory_limit limit = rb_memory_limit_now();
    return rb_fail(rb_process, "%s allows only %s of memory; raise it to %" PRId64 " or more",
                   limit.name, rb_bytes_text(limit.bytes).text,
                   rb_round_up(limit.bytes - spare + LEAST_SPARE_BYTES, 16 * RB_MIB) / RB_KIB);
}

/* True if the variable had to be changed. */
static bool cap_variable(const char *name, int most) {
    const char *text = getenv(name);
    long value = text ? strtol(text, NULL, 10) : 0;
    return (value < 1 || value > most) && setenv(name, rb_text_of("%d", most).text, true) == 0;
}

/* Re-executes the program with fewer threads, since the libraries read these variables only as the
 * process starts. */
static void restart_within_limit(char **arguments) {
    bool has_changed =
        cap_variable("OPENBLAS_NUM_THREADS", 1);       /* more start when they are needed */
    has_changed |= cap_variable("OMP_NUM_THREADS", 1); /* which its OpenMP build reads */
    has_changed |= cap_variable("OMP_THREAD_LIMIT", rb_threads_within_limit());
    has_changed |= cap_variable("MALLOC_ARENA_MAX", 1); /* each would map 64 MiB */
    const char *program =
        (const char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
    if (has_changed) execv(program, arguments);
}

static void before_libraries(int count, char **arguments, char **environment) {
    (void)count;
    environ = environment; /* the C library has yet to set it */
    rb_context_start(rb_process);
    if (check_limits() != RB_OK) refuse();
    if (rb_memory_limit_now().bytes < INT64_MAX) restart_within_limit(arguments);
}

__attribute__((section(".preinit_array"),
               used)) static void (*const hook)(int, char **, char **) = before_libraries;
