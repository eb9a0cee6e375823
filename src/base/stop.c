#include "base/stop.h"

#include "base/clock.h"

#include <math.h>
#include <signal.h>
#include <stdatomic.h>

/* Saving and leaving take a few seconds, and more on a busy file system. */
#define MARGIN_SECONDS 20.0

static atomic_int caught;
static double deadline = INFINITY;

static void note_signal(int number) {
    caught = number;
}

void rb_stop_on_signals(void) {
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
}

void rb_stop_within(double seconds) {
    deadline = seconds - fmin(seconds / 4, MARGIN_SECONDS);
}

rb_status rb_stop_check(void) {
    int number = caught;
    if (number == 0 && rb_now() < deadline) return RB_OK;
    return rb_fail_with(RB_STOPPED, "stopped by %s",
                        number == SIGUSR1   ? "SIGUSR1"
                        : number == SIGTERM ? "SIGTERM"
                        : number == SIGINT  ? "SIGINT"
                                            : "--time-limit");
}
