/* The operations: each opens its operands, checks that they fit together, and describes a job.
 * They are local to a rank. Close the job after a failure too. */
#pragma once

#include "job/job.h"

/* What every operation is asked. */
typedef struct {
    rb_type dtype; /* RB_TYPES for the operation's default */
    rb_span rows;  /* a negative count for all; a count past the end is an error */
    bool rows_to_end;
    int64_t part, parts;  /* in place of `rows`, if there are any parts */
    const char *encoding; /* of the inputs that are text, or NULL */
    bool by_position;     /* the names of inputs that meet are not compared */
} rb_result_options;

typedef struct {
    const char *a, *b, *init;
    bool transpose_a, transpose_b, transpose_output;
    double alpha, beta;
    rb_method method;
    rb_threads block;
} rb_matmul_options;

/* C = alpha * A * B + beta * C0. */
rb_status rb_matmul_open(const rb_matmul_options *options, const rb_result_options *result,
                         rb_job *job);

typedef struct {
    const char *x, *init;
    const char *weights; /* a vector, or NULL for `weight` in every column */
    double weight, shift;
    bool transpose, centre;
    rb_method method;
} rb_outer_options;

/* V = V0 + X * diag(w - shift) * transpose(X). */
rb_status rb_outer_open(const rb_outer_options *options, const rb_result_options *result,
                        rb_job *job);

typedef struct {
    const char *a, *b; /* with no B, A stands in for it */
    bool transpose_a, transpose_b;
    rb_metric metric;
    double p;
    bool degrees;
    rb_keep_mode mode;
    int64_t top;
    double within;
    const char *rule, *where; /* a path, or an expression */
    bool count;
    rb_method method;
    int64_t memory; /* for the sample of a join's keys, which comes before the plan */
} rb_pairwise_options;

/* D[i][j] = the distance between row i of A and row j of B; or the part of D that is kept. */
rb_status rb_pairwise_open(const rb_pairwise_options *options, const rb_result_options *result,
                           rb_job *job);

/* The pairs that `rule` or `where` keeps. */
rb_status rb_rule_open(const rb_pairwise_options *options, const rb_result_options *result,
                       rb_job *job);

void rb_job_close(rb_job *job);
