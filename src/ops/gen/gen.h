/* Test matrices. An entry depends only on the seed, the dataset's name and its own position. */
#pragma once

#include "io/store/output.h"
#include "mpi/world.h"

typedef enum { RB_FILL_UNIFORM, RB_FILL_NORMAL, RB_FILL_RANGE, RB_FILL_CONSTANT } rb_fill_kind;

typedef struct {
    rb_fill_kind kind;
    int64_t low, high; /* of a range, both included */
    double constant;
    uint64_t key;
} rb_fill;

uint64_t rb_fill_key(uint64_t seed, const char *name);

/* Fills `count` entries of `type`, the first of which has row-major position `first`. */
void rb_fill_entries(const rb_fill *fill, rb_type type, int64_t first, int64_t count, void *into,
                     int threads);

/* Collective. Writes each of the skeleton's datasets with the fill of the same index. */
rb_status rb_gen(const rb_world *world, rb_output *output, rb_skeleton *skeleton,
                 const rb_fill *fills, int threads);
