/* Measures this host for a prediction. It times the job's kernel on a corner of the job's inputs,
 * and the disk that would take the output. It takes a second or two, and leaves no file. */
#pragma once

#include "plan/plan.h"

typedef struct {
    double read, compute;   /* measured time divided by the cost model's */
    double write, disk;     /* bytes a second into the page cache, and on to the disk */
    double load_seconds;    /* to load the kernels */
    double pairs_per_entry; /* the fraction of entries that a sink of pairs keeps */
} rb_calibration;

/* Not collective. The disk is timed in the folder of the path `beside`. */
rb_status rb_calibrate(const rb_plan *plan, rb_device *device, const char *beside, bool syncs,
                       rb_calibration *found);
