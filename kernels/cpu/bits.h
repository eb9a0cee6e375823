/* Counting bits on the CPU, for the metrics of fingerprints. */
#pragma once

#include "base/view.h"

enum {
    RB_BIT_STRIP_ROWS = 4,
    RB_BIT_STRIP_COLS = 8,
    RB_BIT_BLOCK_SIDE = 128,
    RB_MOST_BIT_WORDS = 16
};

/* Words of some rows of each operand, and room for the count of each pair. */
typedef struct {
    bool counts_shared; /* the bits that both have, or else those that only one has */
    const uint64_t *a, *b;
    int64_t a_stride, b_stride; /* from one word of a row to its next; rows lie side by side */
    int words, rows, cols;      /* at most RB_MOST_BIT_WORDS and RB_BIT_BLOCK_SIDE */
    int32_t (*counts)[RB_BIT_BLOCK_SIDE];
} rb_bit_block;

/* Adds to the counts, and spoils those up to the end of the last strip. */
void rb_cpu_count_bits(const rb_bit_block *block);
