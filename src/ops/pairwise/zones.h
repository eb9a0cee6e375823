/* Among few columns, and rows that are stored in some spatial order, most tiles of a search are too
 * far apart to matter. docs/tree.md gives the bounds. */
#pragma once

#include "job/operation.h"

/* Collective, before the plan. On several ranks it may read the operands, and set `job->needed`. */
rb_status rb_find_needed_tiles(rb_job *job);

/* Sets the rows of B that were left unread to NaN, which no search takes. */
rb_status rb_fill_gaps(rb_pipeline *pipeline, const rb_step *step, rb_tile *tile);
