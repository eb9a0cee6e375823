/* An output file that all ranks write. The calls are collective; io/output.h has the rest. */
#pragma once

#include "io/store/output.h"
#include "mpi/world.h"

/* Once rank 0 holds the lock: fails unless every rank sees the same folder. */
rb_status rb_shared_output_join(const rb_world *world, rb_output *output);

/* Rank 0 lays the file out, and then every rank opens it and knows the datasets' offsets. It claims
 * and joins first, if the lock is not yet held. */
rb_status rb_shared_output_create(const rb_world *world, rb_output *output, rb_skeleton *skeleton);

/* Call it once all ranks have agreed that they finished writing. */
rb_status rb_shared_output_commit(const rb_world *world, rb_output *output);
