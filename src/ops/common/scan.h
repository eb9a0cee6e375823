/* A pass over an operand on the host, before the job has a plan. */
#pragma once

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
