/* Cheap checks that a file is the same on two ranks, or at two times. */
#pragma once

#include "base/common.h"
#include "base/status.h"

/* A file's size and modification time, and a checksum of its first bytes. */
typedef struct {
    int64_t bytes, changed, checksum;
} rb_stamp;

/* The checksum covers at most `most_bytes`. */
rb_status rb_stamp_of(rb_context *ctx, const char *path, int64_t most_bytes, rb_stamp *stamp);

uint32_t rb_crc32(const void *data, size_t bytes);

/* The files of a command's operands, each FILE or FILE:DATASET, as they were when it started. */
typedef struct {
    char *const *operands;
    int count;
    uint64_t digest; /* of their sizes and times */
} rb_watch;

rb_watch rb_watch_operands(rb_context *ctx, char *const *operands, int count);

/* Fails if one of the files has changed since then. */
rb_status rb_watch_check(rb_context *ctx, const rb_watch *watch);
