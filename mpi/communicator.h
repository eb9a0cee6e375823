/* MPI itself. Private to mpi/. */
#pragma once

#include <mpi.h>

struct rb_communicator {
    MPI_Comm all, node;
};

struct rb_world;

/* After a failed MPI call the ranks cannot agree on anything, so this ends the job. */
void rb_mpi_check(const struct rb_world *world, int code, const char *call);
#define RB_MPI(world, call) rb_mpi_check(world, (call), #call)
