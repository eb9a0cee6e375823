/* The cost model: how long a plan should take. */
#pragma once

#include "plan/plan.h"
#include "plan/tuning.h"

typedef struct {
    double read, compute;                         /* factors on the model's own times */
    double most_read_rate, write_rate, link_rate; /* bytes a second, for each rank */
} rb_speeds;

/* Those that plans are ranked at: the cluster's rates where they are known, and otherwise files in
 * the page cache and MPI between the ranks of one host. */
rb_speeds rb_speeds_of(const rb_plan *plan);

/* Between ranks that lie within runs of `reach` consecutive ones, and so perhaps on one host. */
double rb_link_rate(const rb_plan *plan, rb_speeds speeds, int reach);

/* Roughly, for the whole rectangle of the job's rows and columns. */
double rb_seconds_per_term(const rb_plan *plan);

rb_estimate rb_estimate_at(const rb_plan *plan, rb_speeds speeds);

/* How many times the plan reads and decodes an input, on average. */
double rb_estimate_passes(const rb_plan *plan, rb_input input);
