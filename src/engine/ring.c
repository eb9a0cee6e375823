#include "engine/ring.h"

#include "base/clock.h"

#include <sched.h>

void rb_counter_step(rb_counter *counter) {
    pthread_mutex_lock(&counter->lock);
    counter->value++;
    pthread_cond_broadcast(&counter->grown);
    pthread_mutex_unlock(&counter->lock);
}

int64_t rb_counter_value(rb_counter *counter) {
    pthread_mutex_lock(&counter->lock);
    int64_t value = counter->value;
    pthread_mutex_unlock(&counter->lock);
    return value;
}

rb_status rb_counter_wait(rb_counter *counter, int64_t at_least) {
    while (rb_now() < counter->polled_until && rb_counter_value(counter) < at_least) sched_yield();
    pthread_mutex_lock(&counter->lock);
    while (counter->value < at_least && !counter->cancelled)
        pthread_cond_wait(&counter->grown, &counter->lock);
    bool cancelled = counter->cancelled;
    pthread_mutex_unlock(&counter->lock);
    return cancelled ? RB_CANCELLED : RB_OK;
}

void rb_counter_cancel(rb_counter *counter) {
    pthread_mutex_lock(&counter->lock);
    counter->cancelled = true;
    pthread_cond_broadcast(&counter->grown);
    pthread_mutex_unlock(&counter->lock);
}

rb_ring rb_ring_of(rb_slots slots) {
    return (rb_ring){.slots = slots, .filled = RB_COUNTER_ZERO, .emptied = RB_COUNTER_ZERO};
}

rb_status rb_ring_claim(rb_ring *ring, void **buffer) {
    *buffer = rb_slot(ring->slots, ring->next_to_fill % ring->slots.count);
    return rb_counter_wait(&ring->emptied, ring->next_to_fill + 1 - ring->slots.count);
}

void rb_ring_publish(rb_ring *ring, rb_contents contents) {
    ring->contents[ring->next_to_fill++ % ring->slots.count] = contents;
    rb_counter_step(&ring->filled);
}

/* An empty block marks the end. */
rb_status rb_ring_close(rb_ring *ring) {
    void *buffer;
    RB_TRY(rb_ring_claim(ring, &buffer));
    rb_ring_publish(ring, (rb_contents){0});
    return RB_OK;
}

rb_status rb_ring_take(rb_ring *ring, void **buffer, rb_contents *contents) {
    RB_TRY(rb_counter_wait(&ring->filled, ring->next_to_empty + 1));
    int64_t slot = ring->next_to_empty % ring->slots.count;
    *contents = ring->contents[slot];
    *buffer =
        rb_cells(contents->block) > 0 || contents->is_marker ? rb_slot(ring->slots, slot) : NULL;
    return RB_OK;
}

void rb_ring_release(rb_ring *ring) {
    ring->next_to_empty++;
    rb_counter_step(&ring->emptied);
}

void *rb_ring_peek(rb_ring *ring, int64_t number) {
    return rb_counter_value(&ring->filled) > number
               ? rb_slot(ring->slots, number % ring->slots.count)
               : NULL;
}

void rb_ring_cancel(rb_ring *ring) {
    rb_counter_cancel(&ring->filled);
    rb_counter_cancel(&ring->emptied);
}
