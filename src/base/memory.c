#include "base/memory.h"

#include "base/text.h"

#include <sys/mman.h>
#include <unistd.h>

void *rb_zeros(rb_context *ctx, int64_t count, size_t item_bytes) {
    void *memory = calloc(count, item_bytes);
    if (!memory) rb_set_message(ctx, "out of host memory");
    return memory;
}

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

void rb_fault_in(void *memory, int64_t bytes) {
#ifdef MADV_POPULATE_WRITE
    int64_t skew = (int64_t)((uintptr_t)memory % (uintptr_t)sysconf(_SC_PAGESIZE));
    (void)madvise((char *)memory - skew, skew + bytes, MADV_POPULATE_WRITE);
#else
    (void)memory, (void)bytes;
#endif
}
