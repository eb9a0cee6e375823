/* How a pca job goes over its data. M is Z or its transpose, of length x width. The ranks share out
 * the length, and the solver finds eigenvectors of transpose(M) * M, which is width x width. */
#pragma once

#include "base/packed.h"
#include "ops/pca/params.h"

typedef struct {
    rb_solver solver;
    bool has_sample_rows; /* M is Z */
    rb_operand matrix;    /* M, before it is standardised */
    int64_t length, width;
    rb_tiling shares;

    /* Rows of M: that lie on the device as they are stored, and that are standardised at a time. */
    int64_t window, strip;
    int64_t batch;    /* in one product that standardises as it loads; 0 if there is to be none */
    bool is_in_place; /* the window is the caller's array */

    int64_t block;         /* vectors in one product */
    int64_t capacity;      /* of the Krylov basis */
    bool solves_on_device; /* large eigenproblems */
    int readers;
    int64_t piece_bytes; /* of each reader, and of what passes through the host */

    int64_t host_bytes, device_bytes;
    double seconds; /* modelled, to choose among plans */
} rb_pca_plan;

/* Of the largest eigenproblem. */
static inline int64_t rb_pca_solved_side(const rb_pca_plan *plan) {
    return plan->solver == RB_DENSE_SOLVER    ? plan->width
           : plan->solver == RB_KRYLOV_SOLVER ? plan->capacity
                                              : 0;
}

static inline bool rb_pca_holds_all(const rb_pca_plan *plan) {
    return plan->window >= rb_tiling_part(plan->shares, 0).count;
}

/* Of so many rows of M, as they are stored. */
static inline int64_t rb_pca_stored_bytes(const rb_pca_plan *plan, int64_t rows) {
    const rb_source *source = plan->matrix.source;
    rb_block stored = rb_operand_stored(plan->matrix, rb_block_of((rb_shape){rows, plan->width}));
    int64_t cols = stored.cols.count;
    return stored.rows.count *
           (source->read_packed ? rb_packed_bytes(cols) : cols * rb_type_size(source->type));
}
