/* An output file that all ranks write. The calls are collective; io/store/output.h has the rest. */
#pragma once

#include "io/store/output.h"
#include "mpi/world.h"

/* Fails unless every rank sees the output's folder. Rank 0 must hold the lock already. */
rb_status rb_shared_output_join(const rb_world *world, rb_output *output);

/* Rank 0 creates the file, and then every rank opens it and learns the datasets' offsets. If the
 * lock is not yet held, it first claims the output and calls rb_shared_output_join(). */
rb_status rb_shared_output_create(const rb_world *world, rb_output *output, rb_skeleton *skeleton);

/* Call it once all ranks have agreed that they finished writing. */
rb_status rb_shared_output_commit(const rb_world *world, rb_output *output);
