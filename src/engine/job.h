/* A job, as the engine sees it: result = alpha * kernel(A, B) + beta * init.
 * A is m x k and B is n x k, whatever the command called them and however they are stored. */
#ifndef RB_ENGINE_JOB_H
#define RB_ENGINE_JOB_H

#include "io/operand.h"
#include "kernels/tile.h"

typedef enum { RB_A, RB_B, RB_WEIGHTS, RB_INPUTS } rb_input;

typedef struct {
    const char *command, *dataset; /* "matmul", "/C" */
    rb_operand inputs[RB_INPUTS];  /* the weights are 1 x k, or absent */
    rb_operand init;               /* m x n, or absent */
    double alpha, beta;
    rb_recipe recipe;

    int64_t m, n, k;
    rb_span rows;       /* of the result, that this run computes */
    bool has_row_range; /* they were asked for with --rows */
    bool symmetric;     /* one triangle is computed, and mirrored */
    bool is_sum;        /* partial results can be added, so ranks may share out k */
    bool turned;        /* the result is the transpose of the one that the command describes */
} rb_job;

static inline bool rb_job_has_one_operand(const rb_job *job) {
    const rb_operand *inputs = job->inputs;
    return inputs[RB_A].source == inputs[RB_B].source && inputs[RB_A].turned == inputs[RB_B].turned;
}

static inline int64_t rb_job_item_bytes(const rb_job *job, rb_input input) {
    const rb_source *source = job->inputs[input].source;
    return source ? rb_type_size(source->type) : 0;
}

/* The work that ranks share, with a triangle counted as exactly half. */
static inline double rb_job_terms(const rb_job *job) {
    return (double)job->rows.count * (double)job->n * (double)job->k / (job->symmetric ? 2 : 1);
}

/* Entries that are computed, times the operations that each takes. */
static inline double rb_job_flops(const rb_job *job) {
    double entries = (double)job->rows.count * (double)job->n;
    if (job->symmetric) entries = (entries + (double)job->n) / 2;
    return entries * (double)job->k * job->recipe.kernel->flops_per_term;
}

#endif
