/* Matrices in host or GPU memory, as sources and stores like any file. */
#pragma once

#include "job/job.h"
#include "job/result.h"

/* The matrix outlives the source. */
rb_status rb_memory_source_open(rb_context *ctx, rb_named_matrix from, rb_source **source);

/* `into` is on the host, row-major with no gaps. */
rb_status rb_matrix_read(const rb_named_matrix *from, rb_block block, void *into);

/* If the matrix is on a GPU, waits for the work in the caller's `stream`, or with NULL in all. */
rb_status rb_await_matrix(const rb_named_matrix *matrix, void *stream);

/* Of the entries, whatever their layout. */
rb_status rb_matrix_checksum(const rb_named_matrix *matrix, uint64_t *checksum);

/* Each dataset is the array of its name. */
typedef struct rb_memory_store {
    rb_store store;
    rb_named_matrix arrays[RB_MOST_DATASETS];
    /* For rb_run(): fills in `arrays`, once the datasets' shapes are known. */
    rb_status (*create)(struct rb_memory_store *self, const rb_result *result);
} rb_memory_store;

rb_memory_store rb_memory_store_empty(void);

/* Whether its arrays have been created, and all in the device's own memory. */
bool rb_memory_store_lies_on(const rb_memory_store *self, const rb_device *device);
