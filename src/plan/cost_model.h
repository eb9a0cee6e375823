/* The cost model: how long a plan should take. */
#pragma once

#include "plan/plan.h"
#include "plan/tuning.h"

typedef struct {
    double read, compute;                         /* factors on the model's own times */
    double most_read_rate, write_rate, link_rate; /* bytes a second, for each rank */
} rb_speeds;

/* With files in the page cache, and MPI between the ranks of one host. Plans are ranked at these
 * speeds, so that all ranks and all runs choose alike. */
#define RB_USUAL_SPEEDS ((rb_speeds){1, 1, INFINITY, RB_USUAL_WRITE_RATE, RB_USUAL_LINK_RATE})

rb_estimate rb_estimate_at(const rb_plan *plan, rb_speeds speeds);

/* How many times the plan reads and decodes an input, on average. */
double rb_estimate_passes(const rb_plan *plan, rb_input input);
