/* Measures this host for a prediction: the job's own kernel on a corner of its own inputs, and the
 * disk that would take the output. It takes a second or two at most, and leaves no file. */
#pragma once

#include "plan/plan.h"

typedef struct {
    double read, compute;   /* seconds taken, over those that the planner's model gives */
    double write, disk;     /* bytes a second into the page cache, and on to the disk */
    double load_seconds;    /* for the kernels */
    double pairs_per_entry; /* that a list keeps */
} rb_calibration;

/* Not collective. `beside` is a path in the folder to try. */
rb_status rb_calibrate(const rb_plan *plan, rb_device *device, const char *beside, bool syncs,
                       rb_calibration *found);
