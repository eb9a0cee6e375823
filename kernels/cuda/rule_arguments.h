/* What a rule's kernels are given. NVRTC reads this too, so it uses nothing but C's own types. */
#ifndef RB_KERNELS_CUDA_RULE_ARGUMENTS_H
#define RB_KERNELS_CUDA_RULE_ARGUMENTS_H

typedef struct {
    const void *data;
    long long rows, row_stride, col_stride;
    long long first; /* the number of its first row */
} rb_rule_rows;

typedef struct {
    rb_rule_rows a, b, b_columns;
    rb_rule_rows b_numbers; /* no data if they follow on from b.first */
    const long long *table_numbers;
    int bucket_bits;
    const int *bucket_starts, *order;

    int *buckets;      /* for hash_rows */
    long long *counts; /* for count_pairs */

    /* For list_pairs. */
    const long long *starts;
    long long window_first, window_count;
    long long *pairs;
} rb_rule_arguments;

#endif
