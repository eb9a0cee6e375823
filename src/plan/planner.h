/* Chooses a plan: tries a ladder of tile sizes and every way to hold the inputs, and keeps the one
 * that the cost model likes best. A few thousand candidates take a few milliseconds. */
#pragma once

#include "plan/plan.h"

/* If no plan fits, the message names the least memory that would do. */
rb_status rb_plan_make(const rb_job *job, const rb_resources *resources, int ranks, rb_split split,
                       rb_plan *plan);

/* The rest is for an operation that tries plans of its own. */

/* The ladder of part counts is 1, 2, 3, 4, 6, 8, 12, ... and 0 once parts are too small. */
int64_t rb_next_part_count(int64_t count, int64_t whole, int64_t least_part);

/* Finds the tiles of a plan that has its rounds, its panels and its holds. */
void rb_plan_cut(rb_plan *plan, int64_t column_parts);

/* Finds the memory of a plan whose tiles have this cost, and tells whether there is so much. */
bool rb_plan_fits(rb_plan *plan, rb_tile_cost cost);

typedef struct {
    rb_plan plan;
    bool found;
    double score;
} rb_best_plan;

void rb_plan_consider(rb_plan plan, rb_best_plan *best);
