/* Lets any thread read the rows that other ranks hold, though only the main thread calls MPI. The
 * work runs on a thread of its own, and the main thread passes requests and replies meanwhile. */
#pragma once

#include "base/span.h"
#include "mpi/world.h"

typedef struct {
    int owner, matrix;
    rb_block block; /* among the owner's rows */
    int64_t item_bytes;
} rb_row_request;

typedef struct {
    const rb_world *world;
    rb_status (*read_own)(void *argument, int matrix, rb_block block, void *into);
    void *argument;
    struct rb_serving *state;
} rb_row_server;

/* Collective. Calls `work` with the argument, and gives its status once all ranks' has ended. When
 * one fails, the others are asked to stop. */
rb_status rb_serve_rows_during(rb_row_server *self, rb_status (*work)(void *argument));

/* For any thread of the work. `into` is row-major with no gaps. */
rb_status rb_fetch_rows(rb_row_server *self, rb_row_request request, void *into);
