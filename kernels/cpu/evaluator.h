/* Runs one of a rule's programs on a few hundred pairs at a time, a node after a node, so that each
 * node is one vectorised loop. Private to this folder. */
#pragma once

#include "kernels/join.h"

enum { RB_MOST_LANES = 512 };

/* A run of `count` pairs in which `b` increments, or `a` under RB_KEY_OF_A. Under RB_KEEP, `b` is a
 * position in the hash index and not a row number. */
typedef struct {
    int32_t a, b, count;
} rb_segment;

/* One thread's memory, which all its batches share. */
typedef struct {
    const rb_join *join;
    _Alignas(64) rb_number values[RB_MOST_NODES + RB_MOST_LANES];
} rb_evaluator;

typedef struct {
    rb_program program;
    rb_type lane_type;      /* i16 or i32 if every node fits; an i64 may be the bits of a double */
    int most_lanes, stride; /* of a node's values; a longer program gets fewer */
    bool runs_over;         /* a node has room for RB_JOIN_OVERRUN more */

    int segment_count, lanes;
    rb_segment segments[RB_MOST_LANES];
} rb_batch;

void rb_batch_start(rb_batch *batch, const rb_rule *rule, rb_program program);

static inline void rb_batch_add(rb_batch *batch, int64_t a, int64_t b, int64_t count) {
    batch->segments[batch->segment_count++] = (rb_segment){(int32_t)a, (int32_t)b, (int32_t)count};
    batch->lanes += (int)count;
}

static inline void rb_batch_clear(rb_batch *batch) {
    batch->segment_count = batch->lanes = 0;
}

void rb_evaluate(rb_evaluator *self, const rb_batch *batch);

static inline void *rb_lanes_of(const rb_evaluator *self, const rb_batch *batch, int node) {
    int64_t step = self->join->rule->nodes[node].steps[batch->program];
    return (void *)&self->values[step * batch->stride];
}

/* These two read what the last batch gave. */
static inline rb_number rb_evaluated(const rb_evaluator *self, const rb_batch *batch, int node,
                                     int lane) {
    return (rb_number){rb_load_whole(rb_lanes_of(self, batch, node), batch->lane_type, lane)};
}

int rb_count_true(const rb_evaluator *self, const rb_batch *batch, int node, rb_span lanes);
