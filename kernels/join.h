/* The part of a back end's table that runs rules. All of it uses the compute stream.
 *
 * B's rows are sorted into buckets by their keys, and a row of A meets only its own bucket. The
 * sort is stable, so it meets them in order. A rule with no key has them all in one bucket. */
#pragma once

#include "base/rule.h"
#include "kernels/backend.h"

/* A back end may read this many entries past the end of the sorted columns. */
enum { RB_JOIN_OVERRUN = 32 };

typedef struct rb_join {
    const rb_rule *rule;
    rb_number *table_numbers; /* the rule's, on the device */
    rb_view a, b;
    rb_block block;    /* of the result: the numbers of those rows */
    rb_view b_numbers; /* a column of i64, rising; no data if the block has them */

    /* B's index. A row's position is its place once B is sorted. */
    int bucket_bits;   /* a bucket is that many of a key's top bits */
    int32_t *starts;   /* each bucket's first position, and then the end */
    int32_t *order;    /* the row at each position */
    rb_view b_columns; /* the rule's indexed columns x positions */
    void *sort_space;  /* as much as the table asks for */
} rb_join;

/* For the CPU: the j of one of b's rows. */
static inline int64_t rb_join_b_number(const rb_join *join, int64_t row) {
    const int64_t *numbers = (const int64_t *)join->b_numbers.data;
    return numbers ? numbers[row * join->b_numbers.row_stride] : join->block.cols.first + row;
}

struct rb_join_table {
    int64_t (*sort_bytes)(int64_t rows);
    /* The rule outlives the device. */
    rb_status (*load)(rb_device *device, const rb_rule *rule);
    rb_status (*index)(rb_device *device, const rb_join *join);

    /* These two work as their namesakes in search.h do. A listed pair is i, j and then the values
     * that the rule emits, each an rb_number. */
    rb_status (*count_pairs)(rb_device *device, const rb_join *join, int64_t *counts);
    rb_status (*list_pairs)(rb_device *device, const rb_join *join, const int64_t *starts,
                            rb_span window, rb_number *pairs);

    /* The rows in the index's largest bucket. A back end may leave this out. */
    int64_t (*largest_bucket)(const rb_join *join);
};
