/* Chooses a plan: for each of a few grids, tries a range of tile sizes and every way to hold the
 * inputs, and keeps the one that the cost model scores best. A few thousand candidates take a few
 * milliseconds. */
#pragma once

#include "plan/plan.h"

/* If the grid is impossible, says why. If no plan fits, the message names the least memory that
 * would do. */
rb_status rb_plan_make(const rb_job *job, const rb_resources *resources, int ranks, rb_grid asked,
                       rb_plan *plan);

/* The rest is for an operation that tries plans of its own. */

/* The next part count in 1, 2, 3, 4, 6, 8, 12, ..., or 0 once the parts are small enough. */
int64_t rb_next_part_count(int64_t count, int64_t whole, int64_t least_part);

/* Sets the tilings and the tile size of a plan whose `rounds`, `panels` and `holds` are set. */
void rb_plan_set_tiles(rb_plan *plan, int64_t passes);

/* Sets the plan's tile cost and memory needs. True if they fit the resources and the kernels. */
bool rb_plan_fits(rb_plan *plan, rb_tile_cost cost);

typedef struct {
    rb_plan plan;
    bool found;
    double score;
} rb_best_plan;

void rb_plan_consider(rb_plan plan, rb_best_plan *best);
