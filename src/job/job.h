/* A job, as the engine sees it: result = alpha * kernel(A, B) + beta * init.
 * A is m x k and B is n x k, whatever the command called them and however they are stored. */
#pragma once

#include "io/operand.h"
#include "kernels/digits.h"
#include "kernels/tile.h"

typedef enum { RB_A, RB_B, RB_WEIGHTS, RB_INPUTS } rb_input;

/* What a rank did to the inputs before the job had a plan. */
typedef struct {
    int64_t bytes_read;
    double read_seconds, compute_seconds;
} rb_early_work;

typedef struct {
    const char *command, *dataset; /* "matmul", "/C" */
    rb_operand inputs[RB_INPUTS];  /* the weights are 1 x k, or absent */
    rb_operand init;               /* m x n, or absent */
    double alpha, beta;
    rb_kernel_params params;

    int64_t m, n, k;
    rb_span rows, cols; /* of the result, that are computed */
    rb_span depth;      /* that is left to sum over: the sums before it are saved */
    bool has_row_range; /* they were asked for with --rows */
    bool symmetric;     /* one triangle is computed, and mirrored */
    bool has_image;     /* the block lies off the diagonal of a symmetric result */
    bool is_sum;        /* partial results can be added, so ranks may share out k */
    bool transposed;    /* the result is the transpose of the one that the command describes */

    int64_t places;   /* in a row's list under --top */
    bool counts_only; /* pairs are counted, and nothing is written */
    rb_rule rule;     /* what the parameters points at, if it has one */
    const char *rule_path;
    const char *encoding; /* of the inputs that are text, or NULL */
    bool by_position;     /* the names of inputs that meet are not compared */
    bool has_b;           /* the command names a second operand, be it the first one again */
    int64_t recoded;      /* variants at which that one is read with its alleles swapped */
    rb_strings signature; /* as identity.h makes them */
    rb_early_work beforehand;
    int64_t host_bytes; /* that the job itself holds */
} rb_job;

enum { RB_SAMPLED_ROWS = 4 };

/* What one rank found under --count. */
typedef struct {
    int64_t rows, pairs;
    int64_t sampled_rows[RB_SAMPLED_ROWS], sampled_pairs[RB_SAMPLED_ROWS]; /* for --verify */
} rb_pair_count;

static inline bool rb_job_is_kinship(const rb_job *job) {
    return job->params.kernel == &rb_kernel_kinship;
}

static inline bool rb_job_is_product(const rb_job *job) {
    return job->params.kernel == &rb_kernel_matmul || job->params.kernel == &rb_kernel_outer;
}

static inline bool rb_job_is_upper(const rb_job *job) {
    return rb_keep_is_upper(job->params.selection);
}

static inline bool rb_job_lists_pairs(const rb_job *job) {
    return rb_keep_finds_pairs(job->params.selection) && !job->counts_only;
}

static inline bool rb_job_has_one_operand(const rb_job *job) {
    const rb_operand *inputs = job->inputs;
    return inputs[RB_A].source == inputs[RB_B].source &&
           inputs[RB_A].transposed == inputs[RB_B].transposed;
}

/* Whether the output is laid out before the work, and filled as it goes. */
static inline bool rb_job_writes_in_place(const rb_job *job) {
    return !rb_keep_finds_pairs(job->params.selection);
}

static inline bool rb_job_has_whole_rows(const rb_job *job) {
    return job->cols.first <= (rb_job_is_upper(job) ? job->rows.first : 0) &&
           rb_end(job->cols) == job->n;
}

static inline bool rb_job_shelves_neighbours(const rb_job *job) {
    return job->params.selection.mode == RB_KEEP_TOP && !rb_job_has_whole_rows(job);
}

/* Whether the rows of A that the job needs are among those of B. */
static inline bool rb_job_has_a_in_b(const rb_job *job) {
    return rb_job_has_one_operand(job) && rb_span_contains(job->cols, job->rows);
}

/* It is k, except that a rule's narrower operand has fewer columns. */
static inline int64_t rb_job_width(const rb_job *job, rb_input input) {
    return rb_operand_shape(job->inputs[input]).cols;
}

static inline int64_t rb_job_item_bytes(const rb_job *job, rb_input input) {
    const rb_source *source = job->inputs[input].source;
    return source ? rb_type_size(source->type) : 0;
}

/* Genotypes travel packed. On the device they lie row by row, with their rows aligned. */
static inline bool rb_job_is_packed(const rb_job *job, rb_input input) {
    return job->inputs[input].source && job->inputs[input].source->read_packed;
}

static inline int64_t rb_job_window_stride(const rb_job *job, rb_input input, int64_t cols) {
    return rb_job_is_packed(job, input) ? rb_round_up(cols, RB_INT8_ALIGNMENT) : cols;
}

/* As it is read and sent. */
static inline double rb_job_stored_bytes(const rb_job *job, rb_input input) {
    return rb_job_is_packed(job, input) ? 0.25 : (double)rb_job_item_bytes(job, input);
}

/* The entries of a block that lie above the diagonal. */
static inline double rb_entries_above(rb_block block) {
    rb_span crossed = rb_overlap(block.rows, block.cols);
    double clear = (double)rb_clamp(block.cols.first - block.rows.first, 0, block.rows.count);
    double widest = (double)(rb_end(block.cols) - crossed.first - 1);
    return clear * (double)block.cols.count +
           (double)crossed.count * (widest - (double)(crossed.count - 1) / 2);
}

/* The entries that some of the job's rows need, with a mirrored triangle as exactly half. */
static inline double rb_job_entries(const rb_job *job, rb_span rows) {
    if (rb_job_is_upper(job)) return rb_entries_above((rb_block){rows, job->cols});
    return (double)rows.count * (double)job->cols.count / (job->symmetric ? 2 : 1);
}

/* The work that ranks share. */
static inline double rb_job_terms(const rb_job *job) {
    return rb_job_entries(job, job->rows) * (double)job->depth.count;
}

/* Entries that are computed, times the operations that each takes. */
static inline double rb_job_flops(const rb_job *job) {
    double entries =
        rb_job_entries(job, job->rows) + (job->symmetric ? (double)job->rows.count / 2 : 0);
    return entries * (double)job->depth.count * job->params.kernel->flops_per_term;
}
