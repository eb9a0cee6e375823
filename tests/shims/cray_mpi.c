/* Cray MPICH aborts as it starts if MPICH_GPU_SUPPORT_ENABLED is 1 and the program was not linked
 * with its GPU transport library. */
#include "next.h"

#include <mpi.h>
#include <string.h>

int MPI_Init_thread(int *count, char ***arguments, int required, int *provided) {
    const char *enabled = getenv("MPICH_GPU_SUPPORT_ENABLED");
    if (enabled && strcmp(enabled, "1") == 0) abort();
    log_call("MPI_Init_thread", 0, 0);
    return NEXT(MPI_Init_thread)(count, arguments, required, provided);
}
