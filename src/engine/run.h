/* A job from start to end: place the ranks, plan, compute, verify, and give the output its name. */
#pragma once

#include "engine/options.h"

/* Collective, and all ranks get the same status. After a failure the output is as it was before,
 * and finished work is kept for --resume. */
rb_status rb_run(const rb_world *world, const rb_job *job, const rb_run_settings *options);
