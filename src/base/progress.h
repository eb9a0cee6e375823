/* Shows how far a job has come: a bar on a terminal, and sparse plain lines in a log. */
#pragma once

#include "base/common.h"

typedef struct {
    bool on_terminal, bar_drawn;
    double started, next_at;
    double before, share; /* of the whole: the parts before the one in hand, and that one */
} rb_progress;

rb_progress rb_progress_start(void);

/* For work in several parts: from here on, `done` is of the next. */
void rb_progress_next_part(rb_progress *progress, double share);

/* Call it as often as you like; it keeps its own pace. `done` runs from 0 to 1. */
void rb_progress_show(rb_progress *progress, double done);

/* Clears the bar. */
void rb_progress_end(const rb_progress *progress);
