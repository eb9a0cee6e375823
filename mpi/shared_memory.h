/* Memory that the ranks of one host can all read, so that they pass data on without copying it. */
#pragma once

#include "mpi/world.h"

typedef struct {
    int rank;
    char *memory; /* page-aligned */
} rb_segment;

typedef struct {
    rb_segment *segments; /* one of each rank on this host, or none at all */
    int count;
    int64_t bytes; /* of each */
    char *own;
} rb_shared_memory;

/* Collective. The segments start as zeros. A rank that is alone on its host gets none. Nor does any
 * rank of a host on which one cannot reach another's, as between containers. Close it after a
 * failure too. */
rb_status rb_shared_memory_open(const rb_world *world, int64_t bytes, rb_shared_memory *shared);
void rb_shared_memory_close(rb_shared_memory *shared);

/* A rank's segment, or NULL if this rank cannot reach it. */
char *rb_shared_memory_of(const rb_shared_memory *shared, int rank);
