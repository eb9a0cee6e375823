/* What mpirun or srun has put in this process's environment. None of this starts MPI. */
#pragma once

#include "base/status.h"

#include <stdbool.h>

/* -1 without a launcher. */
int rb_launcher_rank(void);

/* Whether there are other ranks, and some way to reach them. */
bool rb_launcher_needs_mpi(void);

/* Whether other ranks may be waiting for this process to start MPI. False if it was typed at a
 * terminal, or, with `may_be_scripted`, if a rank's wrapper script started it. */
bool rb_launcher_awaits_process(bool may_be_scripted);

/* Fails if the launcher started several ranks, and MPI found this one alone. Each would otherwise
 * do the whole job. */
rb_status rb_launcher_check(rb_context *ctx, int world_size);
