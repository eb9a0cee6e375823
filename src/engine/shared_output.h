/* An output file that all ranks write. The calls are collective; io/output.h has the rest. */
#ifndef RB_ENGINE_SHARED_OUTPUT_H
#define RB_ENGINE_SHARED_OUTPUT_H

#include "io/output.h"
#include "mpi/world.h"

/* Rank 0 lays the file out, and then every rank opens it and knows the datasets' offsets. */
/* Also fails unless every rank sees the very file that the first has claimed. */
rb_status rb_shared_output_claim(const rb_world *world, rb_output *output);

/* Claims it too, if that is not yet done. */
rb_status rb_shared_output_create(const rb_world *world, rb_output *output, rb_skeleton *skeleton);

/* Call it once all ranks have agreed that they finished writing. */
rb_status rb_shared_output_commit(const rb_world *world, rb_output *output);

#endif
