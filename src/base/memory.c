#include "base/memory.h"

#include "base/text.h"

#include <stdlib.h>
#include <sys/mman.h>

rb_status rb_host_allocate(rb_context *ctx, int64_t bytes, void **memory) {
    const int64_t huge_page = 2 * RB_MIB;
    if (posix_memalign(memory, bytes >= huge_page ? huge_page : 4 * RB_KIB, rb_max(bytes, 1))) {
        *memory = NULL;
        return rb_fail(ctx,
                       "cannot allocate %s of host memory; lower --memory, or run fewer ranks on "
                       "each host",
                       rb_bytes_text(bytes).text);
    }
    /* Only advice: without huge pages the first touch is merely slower. */
    if (bytes >= huge_page) (void)madvise(*memory, rb_round_down(bytes, huge_page), MADV_HUGEPAGE);
    return RB_OK;
}

rb_status rb_arena_allocate(rb_context *ctx, rb_arena *arena) {
    void *memory;
    RB_TRY(rb_host_allocate(ctx, arena->used, &memory));
    *arena = (rb_arena){memory};
    return RB_OK;
}

void rb_arena_free(rb_arena *arena) {
    free(arena->memory);
}

void rb_free_at(const void *address_of_pointer) {
    void *pointer;
    memcpy(&pointer, address_of_pointer, sizeof pointer);
    free(pointer);
}
