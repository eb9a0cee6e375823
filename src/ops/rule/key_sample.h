/* Tells the planner how coarse a rule's join key is. */
#pragma once

#include "job/job.h"

/* Every rank reads the same rows, and so finds the same. `memory` is --memory, or 0. */
rb_status rb_sample_keys(const rb_job *job, int64_t memory, rb_key_sample *found);
