/* Passes over an operand on the host, before the plan. See `inspect` in job/operation.h. */
#pragma once

#include "io/derived_source.h"
#include "job/job.h"
#include "mpi/world.h"

/* The largest magnitudes that an operand's entries may have. */
typedef struct {
    double in_column, elsewhere;
    int64_t column;
} rb_bounds;

typedef struct {
    bool is_found;
    int64_t row, col;
    double value;
} rb_excess;

/* Looks for a finite entry beyond the bounds, and stops at one that is early in the file.
 * Collective: the ranks share the reading, and all get the same answer. With no `bounds` nothing
 * is read. */
rb_status rb_find_excess(rb_job *job, rb_input input, const rb_bounds *bounds, rb_excess *excess);

/* Collective. From now on the input's values are changed as they are read. */
rb_status rb_job_derive(rb_job *job, rb_input input, rb_derivation derivation);

/* For an operation that subtracts. A double rounds integers from 2^53 on, and cancellation can
 * leave only that error, so a job that has such integers subtracts them exactly. */
rb_status rb_inspect_integers(rb_job *job, bool subtracts_means);
