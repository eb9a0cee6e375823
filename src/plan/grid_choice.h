/* The few process grids that are worth a search for tiles. A rough count of each rank's work and
 * traffic ranks all that the ranks can form. */
#pragma once

#include "plan/plan.h"
#include "plan/tuning.h"

enum { RB_MOST_GRIDS = RB_GRIDS_TO_PLAN + 3 };

/* For a plan whose first four fields are set. Returns their number; the likeliest comes first. */
int rb_grids_to_try(const rb_plan *plan, rb_grid *grids);
