#include "base/progress.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BAR_WIDTH = 30 };

#define BAR_PERIOD_SECONDS 0.2
#define FIRST_LINE_SECONDS 5.0
#define LONGEST_SILENCE_SECONDS 600.0

/* Under mpirun our standard error is a pipe, and what counts is where mpirun passes it on to. */
static bool reaches_a_terminal(void) {
    if (isatty(STDERR_FILENO)) return true;
    struct stat own;
    if (!getenv("OMPI_COMM_WORLD_RANK") || fstat(STDERR_FILENO, &own) != 0 ||
        !S_ISFIFO(own.st_mode))
        return false;
    char target[64] = "";
    if (readlink(rb_text_of("/proc/%d/fd/2", getppid()).text, target, sizeof target - 1) < 0)
        return false;
    return strstr(target, "/dev/pts/") == target || strstr(target, "/dev/tty") == target;
}

rb_progress rb_progress_start(void) {
    bool on_terminal = reaches_a_terminal();
    double now = rb_now();
    return (rb_progress){.on_terminal = on_terminal,
                         .started = now,
                         .next_at = now + (on_terminal ? BAR_PERIOD_SECONDS : FIRST_LINE_SECONDS)};
}

void rb_progress_next_part(rb_progress *progress, double share) {
    progress->before += progress->share;
    progress->share = share;
}

void rb_progress_show(rb_progress *progress, double done) {
    double now = rb_now(), elapsed = now - progress->started;
    if (now < progress->next_at || !rb_log_has_notes()) return;
    if (progress->share > 0) done = progress->before + progress->share * done;
    done = fmin(done, 0.999); /* the disk may still be catching up */
    rb_text left = done > 0 ? rb_text_of(", about %s left",
                                         rb_seconds_text(ceil(elapsed * (1 - done) / done)).text)
                            : (rb_text){""};
    if (!progress->on_terminal) {
        rb_note("%d%% done after %s%s", (int)(100 * done), rb_seconds_text(elapsed).text,
                left.text);
        progress->next_at = now + fmin(elapsed, LONGEST_SILENCE_SECONDS);
        return;
    }
    char bar[BAR_WIDTH + 1] = "";
    for (int at = 0; at < BAR_WIDTH; at++) bar[at] = at < done * BAR_WIDTH ? '#' : '-';
    fprintf(stderr, "\r[%s] %2d%%%s\033[K", bar, (int)(100 * done), left.text);
    progress->bar_drawn = true;
    progress->next_at = now + BAR_PERIOD_SECONDS;
}

void rb_progress_end(const rb_progress *progress) {
    if (progress->bar_drawn) fputs("\r\033[K", stderr);
}
