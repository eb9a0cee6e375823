/* Carves buffers out of one allocation.
 *
 * An arena with no memory only counts. So the code that lays buffers out is also the code that
 * tells the planner how much they need, and the two cannot disagree. */
#pragma once

#include "base/view.h"

typedef struct {
    char *memory;
    int64_t used;
} rb_arena;

enum { RB_ARENA_ALIGNMENT = 256 }; /* what cuBLAS's fastest kernels ask for */

static inline void *rb_arena_take(rb_arena *arena, int64_t bytes) {
    void *taken = arena->memory ? arena->memory + arena->used : NULL;
    arena->used += rb_round_up(bytes, RB_ARENA_ALIGNMENT);
    return taken;
}

/* Takes room for a copy of some bytes on the host, and makes the copy if the arena has memory. */
static inline void *rb_arena_copy(rb_arena *arena, const void *from, size_t bytes) {
    void *copy = rb_arena_take(arena, (int64_t)bytes);
    return copy ? memcpy(copy, from, bytes) : NULL;
}

#define RB_TAKE(arena, pointer, count)                                                             \
    ((pointer) = rb_arena_take(arena, (count) * (int64_t)sizeof *(pointer)))

/* Buffers of equal size, side by side. */
typedef struct {
    char *memory;
    int64_t stride;
    int count;
} rb_slots;

static inline rb_slots rb_arena_slots(rb_arena *arena, int count, int64_t bytes) {
    int64_t stride = rb_round_up(bytes, RB_ARENA_ALIGNMENT);
    return (rb_slots){rb_arena_take(arena, count * stride), stride, count};
}

static inline void *rb_slot(rb_slots slots, int64_t index) {
    return slots.memory + index * slots.stride;
}

static inline rb_view rb_arena_view(rb_arena *arena, rb_type type, int64_t rows, int64_t cols) {
    return rb_view_dense(rb_arena_take(arena, rows * cols * rb_type_size(type)), type, rows, cols);
}
