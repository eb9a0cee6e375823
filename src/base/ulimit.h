/* The limits that ulimit puts on this process. */
#pragma once

#include "base/text.h"

/* OpenBLAS maps this much for each thread on x86-64, and tries for ever if it cannot. */
#define RB_BLAS_BUFFER_BYTES (129 * RB_MIB)

/* The tighter of ulimit -v and ulimit -d. Both count memory that is mapped but never touched. */
typedef struct {
    int64_t bytes;    /* INT64_MAX if there is no limit */
    const char *name; /* "ulimit -v" */
} rb_memory_limit;

rb_memory_limit rb_memory_limit_now(void);

/* The most threads that should compute under that limit, which gives them half of its room;
 * INT_MAX if there is none. */
int rb_threads_within_limit(void);

/* What that limit leaves for buffers, once so many threads have room. It may be negative. */
int64_t rb_bytes_within_limit(void);

/* Raises the limit on open files as far as a process may, and gives it. */
int64_t rb_raise_file_limit(void);

/* If a limit has caused the failure in the context's message, makes that name it. */
void rb_blame_limits(rb_context *ctx);
