/* Random numbers that depend only on a key and a position, so any thread can make any of them. */
#pragma once

#include "base/common.h"

/* The `index`th output of a SplitMix64 generator that starts at `key`. */
RB_INLINE uint64_t rb_random(uint64_t key, uint64_t index) {
    uint64_t bits = key + (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

/* Uniform in [0, 1). */
RB_INLINE double rb_random_fraction(uint64_t key, uint64_t index) {
    return (double)(rb_random(key, index) >> 11) * 0x1p-53;
}
