/* The program's one context, and its ties to standard error, signals and the environment. */
#pragma once

#include "base/context.h"
#include "mpi/placement.h"

extern rb_context *const rb_process;

/* Call it before starting MPI or any thread. */
void rb_process_start(void);

/* Call it once the ranks are known. Fills in the placement options from the environment. */
void rb_process_join(const rb_world *world, rb_placement_options *options);

/* From here on SIGUSR1, SIGTERM and SIGINT only ask for a stop. */
void rb_stop_on_signals(void);
