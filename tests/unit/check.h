/* All the test framework that these need: the first check that fails ends the program. */
#pragma once

#include "base/context.h"
#include "base/random.h"

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) check_at((condition), #condition, __FILE__, __LINE__)

static uint64_t draws;

static inline void check_at(bool holds, const char *condition, const char *file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: not so, after %llu draws: %s\n", file, line, (unsigned long long)draws,
            condition);
    exit(EXIT_FAILURE);
}

static inline rb_context *test_context(void) {
    static rb_context ctx;
    static bool is_started;
    if (!is_started) rb_context_start(&ctx);
    is_started = true;
    return &ctx;
}

/* Seeded, with both ends included. */
static inline int64_t draw(int64_t low, int64_t high) {
    return low + (int64_t)(rb_random(2718, draws++) % (uint64_t)(high - low + 1));
}

static inline double draw_fraction(void) {
    return rb_random_fraction(2718, draws++);
}
