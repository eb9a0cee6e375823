/* Makes sure that a path leads every rank to the same data. Hosts may have copies of their own,
 * and ranks may have different working folders. The calls are collective. */
#pragma once

#include "job/job.h"
#include "mpi/world.h"

/* Before a job opens them, since ranks that share that work must find the same sizes. An operand
 * that names no file is left for the opening to refuse. */
rb_status rb_check_same_sizes(const rb_world *world, char *const *operands, int count);

/* Of every file that the job reads. Copies whose times of change differ are read whole. */
rb_status rb_check_same_inputs(const rb_world *world, const rb_job *job);
