/* MPI itself. Private to mpi/. */
#pragma once

#include <mpi.h>

/* After a failed MPI call the ranks cannot agree on anything, so this ends the job. */
void rb_mpi_check(int code, const char *call);
#define RB_MPI(call) rb_mpi_check((call), #call)
