/* MPI itself. Private to mpi/. */
#pragma once

#include <mpi.h>
#include <stdbool.h>

struct rb_communicator {
    MPI_Comm all, node;
};

struct rb_world;

/* After a failed MPI call the ranks cannot agree on anything, so this ends the job. */
void rb_mpi_check(const struct rb_world *world, int code, const char *call);
#define RB_MPI(world, call) rb_mpi_check(world, (call), #call)

/* Whether a request has ended. `status` may be MPI_STATUS_IGNORE. */
static inline bool rb_mpi_test(const struct rb_world *world, MPI_Request *request,
                               MPI_Status *status) {
    int has_ended;
    RB_MPI(world, MPI_Test(request, &has_ended, status));
    return has_ended;
}
