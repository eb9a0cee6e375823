/* The steps to a plan, which a real run and a dry one share. Both are collective. */
#pragma once

#include "engine/options.h"

/* Opens the context's placement. */
rb_status rb_place_job(const rb_job *job, const rb_run_settings *options);

/* Plans for `ranks` ranks, each with the shares of the context's placement. */
rb_status rb_plan_job(const rb_job *job, const rb_run_settings *options, int ranks, rb_plan *plan);

/* At most half of any time limit, so that each run saves some work. */
static inline double rb_checkpoint_seconds(const rb_run_settings *options) {
    return fmin(options->checkpoint, options->time_limit ? options->time_limit / 2 : INFINITY);
}
