/* Logs the size of each message that the program sends to another rank. With APART, the rank that
 * it names cannot attach other ranks' memory. */
#include "next.h"

#include <mpi.h>
#include <sys/shm.h>

int MPI_Issend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm ranks,
               MPI_Request *request) {
    log_call("send", count, to);
    return NEXT(MPI_Issend)(data, count, type, to, tag, ranks, request);
}

/* As in another container, where the id leads to no segment. */
void *shmat(int id, const void *address, int flags) {
    const char *apart = getenv("APART");
    struct shmid_ds found;
    if (apart && strtol(apart, NULL, 10) == own_rank() && shmctl(id, IPC_STAT, &found) == 0 &&
        found.shm_cpid != getpid())
        id = -1;
    return NEXT(shmat)(id, address, flags);
}
