/* Host buffers, and their release at the end of a scope. */
#pragma once

#include "base/arena.h"
#include "base/status.h"

/* Page-aligned, and in huge pages where the kernel offers them. Release with free(). */
rb_status rb_host_allocate(rb_context *ctx, int64_t bytes, void **memory);

/* Allocates what an arena has counted, and rewinds it, so that the same layout can be taken again.
 * Release it with rb_arena_free(). */
rb_status rb_arena_allocate(rb_context *ctx, rb_arena *arena);
void rb_arena_free(rb_arena *arena);

/* Calls `release` with the address of the variable when that goes out of scope. */
#define RB_CLEANUP(release) __attribute__((cleanup(release)))

/* The same for a pointer to free(). Initialise it, to NULL if need be. */
#define RB_AUTO_FREE RB_CLEANUP(rb_free_at)
#define RB_AUTO_LIST RB_AUTO_FREE /* for an rb_list, which begins with its pointer */
void rb_free_at(const void *address_of_pointer);
