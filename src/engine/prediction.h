/* How long a job will take: the planner's model, at the speeds that a calibration has measured on
 * this host, and those that the user states for the cluster. */
#pragma once

#include "engine/calibration.h"
#include "engine/timeline.h"

typedef struct {
    rb_estimate seconds; /* the total includes start-up */
    double startup;
    rb_cluster cluster; /* as it was assumed */
    rb_calibration calibration;
    bool is_calibrated;
} rb_prediction;

/* At the cost model's own speeds and the stated ones, with no trial and no start-up. */
rb_prediction rb_predict_by_model(const rb_plan *plan);

rb_seconds rb_predicted_seconds(const rb_prediction *prediction);

/* `ready` is the seconds that this process took to reach its plan, running on `world_size`
 * ranks. */
rb_prediction rb_predict(const rb_plan *plan, const rb_placement *placement,
                         rb_calibration calibration, rb_cluster stated, double ready,
                         int world_size);
