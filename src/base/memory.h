/* Host memory. */
#pragma once

#include "base/arena.h"
#include "base/status.h"

#include <stdlib.h>

/* Sets `*pointer` to `count` zeroed items, or fails. Release with free(). */
#define rb_allocate(ctx, pointer, count)                                                           \
    ((*(pointer) = rb_zeros(ctx, count, sizeof **(pointer))) ? RB_OK : RB_ERROR)

void *rb_zeros(rb_context *ctx, int64_t count, size_t item_bytes);

/* Before a local variable: calls `release` with its address when it goes out of scope. */
#define RB_SCOPED(release) __attribute__((cleanup(release)))

/* Before a local pointer, which must start as NULL: frees it when it goes out of scope. */
#define RB_SCOPED_MEMORY RB_SCOPED(rb_free_at)
#define RB_SCOPED_LIST RB_SCOPED_MEMORY /* an rb_list begins with its pointer */

static inline void rb_free_at(void *pointer) {
    free(*(void **)pointer);
}

/* For large buffers: page-aligned, and in huge pages where the kernel offers them. Free it. */
rb_status rb_host_allocate(rb_context *ctx, int64_t bytes, void **memory);

/* Allocates what an arena has counted, and rewinds it, ready to take the same layout again. */
static inline rb_status rb_arena_allocate(rb_context *ctx, rb_arena *arena) {
    void *memory;
    RB_TRY(rb_host_allocate(ctx, arena->used, &memory));
    *arena = (rb_arena){memory};
    return RB_OK;
}

static inline void rb_arena_free(rb_arena *arena) {
    free(arena->memory);
}

/* Asks for the pages now, and leaves their contents alone. It is only a hint. */
void rb_fault_in(void *memory, int64_t bytes);
