/* The segments are System V's. They vanish with the last process however it ends, and do not count
 * against /dev/shm, which containers keep too small for MPI's shared windows. */
#include "mpi/shared_memory.h"

#include "base/clock.h"
#include "base/memory.h"

#include <sys/shm.h>
#include <unistd.h>

/* In another container the same id means another segment, so each begins with its offer. */
typedef struct {
    int rank, id;
    int64_t process;
    double time;
} offer;

static char *attach(int id) {
    char *memory = id < 0 ? NULL : shmat(id, NULL, 0);
    return (intptr_t)memory == -1 ? NULL : memory;
}

/* Linux lets others attach a segment that is marked for removal, as long as one process has it. */
static offer create(const rb_world *world, rb_shared_memory *shared) {
    offer own = {world->rank, -1, getpid(), rb_now()};
    if (world->node_size > 1) own.id = shmget(IPC_PRIVATE, shared->bytes, 0600);
    shared->own = attach(own.id);
    if (own.id >= 0) (void)shmctl(own.id, IPC_RMID, NULL);
    if (shared->own) memcpy(shared->own, &own, sizeof own);
    return own;
}

static bool attach_all(const rb_world *world, const offer *offers, rb_shared_memory *shared) {
    shared->segments = calloc(world->node_size, sizeof *shared->segments);
    if (!shared->segments || !shared->own) return false;
    for (const offer *each = offers; each < offers + world->node_size; each++) {
        char *memory = each->rank == world->rank ? shared->own : attach(each->id);
        if (!memory) return false;
        shared->segments[shared->count++] = (rb_segment){each->rank, memory};
        if (memcmp(memory, (const char *)each, sizeof *each) != 0) return false;
    }
    return true;
}

rb_status rb_shared_memory_open(const rb_world *world, int64_t bytes, rb_shared_memory *shared) {
    *shared = (rb_shared_memory){.bytes = rb_max(bytes, sizeof(offer))};
    offer own = create(world, shared);
    RB_SCOPED_MEMORY void *offers = NULL;
    RB_SCOPED_MEMORY void *outcomes = NULL;
    RB_TRY(rb_world_gather(world, RB_THIS_NODE, &own, sizeof own, &offers));
    bool has_all = attach_all(world, offers, shared);
    RB_TRY(rb_world_gather(world, RB_THIS_NODE, &has_all, sizeof has_all, &outcomes));
    if (memchr(outcomes, false, world->node_size)) rb_shared_memory_close(shared);
    if (shared->own) memset(shared->own, 0, sizeof own);
    return RB_OK;
}

void rb_shared_memory_close(rb_shared_memory *shared) {
    for (int at = 0; at < shared->count; at++)
        if (shared->segments[at].memory != shared->own) (void)shmdt(shared->segments[at].memory);
    if (shared->own) (void)shmdt(shared->own);
    free(shared->segments);
    *shared = (rb_shared_memory){0};
}

char *rb_shared_memory_of(const rb_shared_memory *shared, int rank) {
    for (int at = 0; at < shared->count; at++)
        if (shared->segments[at].rank == rank) return shared->segments[at].memory;
    return NULL;
}
