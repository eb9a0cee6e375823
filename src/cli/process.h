/* The program's one context, and what ties it to the process: standard error, signals and the
 * environment. */
#pragma once

#include "base/context.h"
#include "mpi/placement.h"

extern rb_context *const rb_process;

/* Comes before MPI starts, and before any thread does. */
void rb_process_start(void);

/* Once the ranks are known. Fills in what the environment says of this rank's place. */
void rb_process_join(const rb_world *world, rb_placement_options *options);

/* From here on SIGUSR1, SIGTERM and SIGINT only ask for a stop. */
void rb_stop_on_signals(void);

/* Asks in good time for the process to be gone `seconds` after it started. */
void rb_stop_within(double seconds);
