/* A running pca job, and the arithmetic on vectors that its steps share. Calls are local to a rank
 * unless they say otherwise. Views are f64 and on the device, and pointers are on the host. */
#pragma once

#include "engine/own_run.h"
#include "ops/pca/buffers.h"

/* How far the solving has come. It is the same on all ranks, and a checkpoint holds it. */
typedef struct {
    int64_t found, nonzero; /* components; and those of them whose value is not 0 */
    int64_t iterations;
    double residual; /* the largest of theirs, over the first square */
    double noise;    /* a further square that is no larger than this is rounding */
} rb_pca_progress;

typedef struct {
    rb_own_run *run;
    const rb_job *job;
    rb_pca_params *params;
    rb_context *ctx;
    const rb_world *world;
    rb_device *device;

    rb_pca_plan plan;
    rb_pca_buffers buffers;
    rb_span share, loaded; /* rows of M: this rank's, and those in the window */
    double unit; /* a power of two by which M is multiplied, to keep its squares in range */
    rb_pca_progress progress;
    int64_t saved_iterations;
} rb_pca_state;

/* Call these around all work on the device. */
rb_status rb_pca_start(const rb_pca_state *self);
rb_status rb_pca_finish(const rb_pca_state *self);

static inline void rb_count_product(const rb_pca_state *self, rb_view to, int64_t depth) {
    self->run->workload->flops += 2 * (double)to.rows * (double)to.cols * (double)depth;
}

/* to = a * transpose(b), or with `accumulate` plus that. */
rb_status rb_pca_gemm(const rb_pca_state *self, rb_view to, rb_view a, rb_view b, bool accumulate);

/* The rest need no rb_pca_start(). A copy's views are row-major, and may be on the host. */
rb_status rb_pca_copy(const rb_pca_state *self, rb_view to, rb_view from);
rb_status rb_pca_clear(const rb_pca_state *self, rb_view view);

/* The inner product of each vector of `a` with each of `b`, as a.rows x b.rows. */
rb_status rb_inner_products(const rb_pca_state *self, double *products, rb_view a, rb_view b);

/* to = coefficients * from, where those are to.rows x from.rows. */
rb_status rb_combine(const rb_pca_state *self, rb_view to, const double *coefficients, rb_view from,
                     bool accumulate);

/* Takes from `vectors` what they have of the orthonormal `known`, which may be none. */
rb_status rb_project_out(const rb_pca_state *self, rb_view vectors, rb_view known);

/* As rb_eigenpairs(), and timed. */
rb_status rb_pca_eigenpairs(const rb_pca_state *self, double *matrix, int64_t side, double *values);

/* Both are collective, and take a view with no gaps. `mine` is this rank's status so far, and all
 * ranks get the first failure. The sum replaces only the first rank's view. */
rb_status rb_pca_broadcast(const rb_pca_state *self, rb_status mine, rb_view view);
rb_status rb_pca_add_up(const rb_pca_state *self, rb_status mine, rb_view view);

static inline rb_view rb_first_rows(rb_view view, int64_t count) {
    return rb_view_rows(view, (rb_span){0, count});
}

static inline rb_view rb_found_vectors(const rb_pca_state *self) {
    return rb_first_rows(self->buffers.found, self->progress.found);
}

static inline int64_t rb_components_wanted(const rb_pca_state *self) {
    return self->job->n - self->progress.found;
}

/* The first `count` vectors of the scratch memory's first block, or of its second. */
static inline rb_view rb_scratch_vectors(const rb_pca_state *self, int block, int64_t count) {
    return rb_view_rows(self->buffers.scratch, (rb_span){block * self->plan.block, count});
}

/* Collective: the first rank's `rows` x K numbers on the host. */
void rb_pca_broadcast_numbers(const rb_pca_state *self, double *numbers, int64_t rows);

/* A view with no gaps, in flat pieces that fit `buffers.transit`. */
typedef struct {
    rb_view on_device, on_host;
    int64_t first; /* of the view's entries */
} rb_transit;

/* for (rb_transit piece = {0}; rb_next_transit(self, view, &piece);) */
bool rb_next_transit(const rb_pca_state *self, rb_view view, rb_transit *piece);

/* Whether entry `at` of a vector of the plan's width stands for a feature that is left out. */
static inline bool rb_is_left_out(const rb_pca_state *self, int64_t at) {
    return self->plan.has_sample_rows && !rb_is_used(self->params->features[at]);
}
