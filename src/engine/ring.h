/* How the pipeline's threads wait for each other. A wait that is cancelled gives RB_CANCELLED. */
#pragma once

#include "job/hooks.h"

#include <pthread.h>

/* A number that only grows. */
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t grown;
    int64_t value;
    bool cancelled;
    double polled_until; /* by rb_now(); a wait sleeps only after that */
} rb_counter;

#define RB_COUNTER_ZERO                                                                            \
    ((rb_counter){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, false})

void rb_counter_step(rb_counter *counter);
int64_t rb_counter_value(rb_counter *counter);
rb_status rb_counter_wait(rb_counter *counter, int64_t at_least);
void rb_counter_cancel(rb_counter *counter);

enum { RB_MOST_RING_SLOTS = 4 };

/* Buffers that one thread fills and another empties, in order. */
typedef struct {
    rb_slots slots;
    rb_contents contents[RB_MOST_RING_SLOTS];
    rb_counter filled, emptied;
    int64_t next_to_fill, next_to_empty; /* each is used by one thread only */
} rb_ring;

rb_ring rb_ring_of(rb_slots slots);

/* For the thread that fills. Claiming again without publishing gives the same buffer. */
rb_status rb_ring_claim(rb_ring *ring, void **buffer);
void rb_ring_publish(rb_ring *ring, rb_contents contents);
rb_status rb_ring_close(rb_ring *ring);

/* For the thread that empties. `buffer` is NULL once the ring is closed. */
rb_status rb_ring_take(rb_ring *ring, void **buffer, rb_contents *contents);
void rb_ring_release(rb_ring *ring);

/* For a third thread, which knows that it is not yet filled again: buffer `number`, or NULL if that
 * is not yet filled. */
void *rb_ring_peek(rb_ring *ring, int64_t number);

void rb_ring_cancel(rb_ring *ring);
