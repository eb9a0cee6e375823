/* All the memory of a run, taken once. The planner measures the very layout that a run uses. */
#pragma once

#include "plan/plan.h"

enum { RB_MOST_READERS = 32, RB_READ_SLOTS = 2, RB_WRITE_SLOTS = 4 };

/* Equal buffers, side by side. */
typedef struct {
    char *memory;
    int64_t stride;
    int count;
} rb_slots;

static inline void *rb_slot(rb_slots slots, int64_t index) {
    return slots.memory + index * slots.stride;
}

typedef struct {
    /* On the device. */
    rb_slots windows[RB_INPUTS], tiles;
    void *workspace, *exchange_device;
    uint8_t *packed_piece;
    rb_sum *row_means; /* of A's rows, then of B's */
    rb_top top;
    int64_t *counts; /* of pairs, for each row of a stripe and one more */
    rb_row_stats *row_stats[2];
    rb_invalid_tally *invalid; /* of A and of B */

    /* Pinned, on the host. */
    rb_slots read_pieces, write_pieces; /* RB_READ_SLOTS for each reader, and RB_WRITE_SLOTS */
    void *host_workspace, *exchange_host;
    rb_sum *host_row_means;
    int64_t *host_counts;

    /* On the host. */
    rb_slots read_scratch;
    double *init_piece;
    void *transit; /* a write piece, for the compute stage */
    void *sorting;

    void *device_memory, *pinned_memory, *host_memory;
    int64_t pinned_bytes;
    bool is_pinned;
} rb_buffers;

void rb_buffers_measure(const rb_plan *plan, int64_t *host_bytes, int64_t *device_bytes);

/* Release after a failure too. Pinning is slow and apart, so that reading can start before it. */
rb_status rb_buffers_allocate(const rb_plan *plan, rb_device *device, rb_buffers *buffers);
rb_status rb_buffers_pin(rb_device *device, rb_buffers *buffers);
rb_status rb_buffers_release(rb_device *device, rb_buffers *buffers);

void rb_buffers_touch(const rb_plan *plan, const rb_buffers *buffers);
