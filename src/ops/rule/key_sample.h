/* Samples a rule's join keys, so that the planner knows how many rows share one. */
#pragma once

#include "job/job.h"

/* Every rank reads the same rows, and so gets the same estimate. `memory` is --memory, or 0. */
rb_status rb_sample_keys(const rb_job *job, int64_t memory, rb_key_sample *found);
