/* Neighbours in a heap, with the farthest at its root. */
#pragma once

#include "kernels/selection.h"

/* Sift-down: puts `entry` into the heap at `at`, or below it. */
static inline void rb_heap_sink(rb_neighbour *heap, int64_t count, int64_t at, rb_neighbour entry) {
    for (int64_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && rb_is_nearer(heap[child], heap[child + 1]);
        if (!rb_is_nearer(entry, heap[child])) break;
        heap[at] = heap[child];
    }
    heap[at] = entry;
}

static inline void rb_heap_make(rb_neighbour *list, int64_t count) {
    for (int64_t at = count / 2 - 1; at >= 0; at--) rb_heap_sink(list, count, at, list[at]);
}

/* Adds an entry that beats `bound` to a list that keeps `most`. Once full, the list is a heap, and
 * its root is the bound. */
static inline void rb_heap_add(rb_neighbour *list, int64_t *count, int64_t most, rb_neighbour entry,
                               rb_neighbour *bound) {
    if (*count == most) {
        if (list[0].index != bound->index) rb_heap_make(list, most); /* it was sorted */
        rb_heap_sink(list, most, 0, entry);
    } else {
        list[(*count)++] = entry;
        if (*count < most) return;
        rb_heap_make(list, most);
    }
    *bound = list[0];
}
