/* Matrices in host or GPU memory, as sources and stores like any file. */
#pragma once

#include "job/job.h"
#include "job/result.h"

/* The matrix outlives the source. */
rb_status rb_memory_source_open(rb_context *ctx, rb_named_matrix from, rb_source **source);

/* Each dataset lies at its offset from `memory`, as it would in a file. */
typedef struct {
    rb_store store;
    rb_context *ctx;
    char *memory;
    rb_device *device;
} rb_memory_store;

rb_memory_store rb_memory_store_at(rb_context *ctx, void *memory, rb_device *device);

/* Gives each dataset its offset in a memory store, and returns the bytes that they take. */
int64_t rb_memory_store_lay_out(rb_result *result);
