/* What the targets for libFuzzer share. */
#pragma once

#include "base/context.h"
#include "base/text.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void demand(bool holds) {
    if (!holds) abort();
}

static inline rb_context *test_context(void) {
    static rb_context ctx;
    static bool is_started;
    if (!is_started) rb_context_start(&ctx);
    is_started = true;
    return &ctx;
}

/* The path of a file in memory that holds the bytes, until the next call. */
static inline rb_text as_file(const void *data, size_t size) {
    static int descriptor = -1;
    if (descriptor < 0) descriptor = memfd_create("input", 0);
    demand(ftruncate(descriptor, 0) == 0 && pwrite(descriptor, data, size, 0) == (ssize_t)size);
    return rb_text_of("/proc/self/fd/%d", descriptor);
}
