/* How long a job will take: the planner's model, at the speeds that a calibration has measured on
 * this host, and those that the user states for the cluster. */
#pragma once

#include "engine/calibration.h"

typedef struct {
    rb_estimate seconds; /* the total includes start-up */
    double startup;
    rb_cluster cluster; /* as it was assumed */
    rb_calibration calibration;
} rb_prediction;

/* `ready` is the seconds that this process took to reach its plan, running on `world_size`
 * ranks. */
rb_prediction rb_predict(const rb_plan *plan, const rb_placement *placement,
                         rb_calibration calibration, rb_cluster stated, double ready,
                         int world_size);
