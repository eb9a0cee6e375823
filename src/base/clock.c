#include "base/clock.h"

#include <math.h>
#include <sched.h>
#include <time.h>

double rb_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

void rb_sleep(double seconds) {
    struct timespec time = {.tv_sec = (time_t)seconds};
    time.tv_nsec = (long)((seconds - (double)time.tv_sec) * 1e9);
    nanosleep(&time, NULL);
}

double rb_polling_interval(double waited) {
    return waited < 300e-6 ? 0 : fmin(waited / 16, 1e-3);
}

void rb_pause_after(double waited) {
    if (rb_polling_interval(waited) == 0)
        sched_yield();
    else
        rb_sleep(rb_polling_interval(waited));
}
