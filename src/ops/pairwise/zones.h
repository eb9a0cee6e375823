/* Among few columns, and rows that are stored in some spatial order, most tiles of a search are too
 * far apart to matter. docs/tree.md gives the bounds. */
#pragma once

#include "job/job.h"

/* Collective, before the plan. On several ranks it may read the operands, and set `job->needed`. */
rb_status rb_find_needed_tiles(rb_job *job);
