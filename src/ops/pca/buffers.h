/* All the memory of a pca run. The planner sizes it by the same layout code. */
#pragma once

#include "job/hooks.h"
#include "kernels/allocation.h"
#include "ops/pca/entries.h"
#include "ops/pca/plan.h"

/* The mean, the squares about it, and the range of some entries of one feature. */
typedef struct {
    long double mean;
    double count, squares, least, most;
} rb_feature_moments;

/* A view of vectors has a row for each, of the plan's width. K is the number of components. */
typedef struct {
    /* On the device. */
    void *window;
    rb_standardising *features;
    rb_lane_sums *lanes;
    double *strip;         /* strip x width */
    double *thin[2];       /* a strip or a batch x block each */
    rb_view found;         /* the K eigenvectors */
    rb_view mixing;        /* K x K; see long_side.c */
    rb_view scratch;       /* two blocks of vectors */
    rb_view basis, images; /* for Krylov: vectors, and their products */
    rb_view gram;          /* for the dense solver */
    rb_view eigen_room;    /* no data unless the device solves */
    double *small;         /* a copy of `coefficients` */

    /* Pinned, on the host. */
    rb_slots pieces;
    double *transit; /* a piece */

    /* On the host. */
    rb_slots read_scratch;
    void *outgoing;                       /* a piece */
    rb_feature_moments *moments, *ranges; /* of each feature, and of each component's vector */
    double *squares, *signs;              /* of the components; the first are the eigenvalues */
    double *null_entries;                 /* K x K; see long_side.h */
    double *projected;                    /* transpose(M) * M in the Krylov basis */
    double *ritz, *ritz_values;           /* a solver's eigenpairs, in its basis */
    double *residuals;                    /* the lengths of the first K of those pairs' */

    /* On the host, for use within a call. */
    double *coefficients; /* two blocks of combinations of the basis */
    double *overlaps;     /* block x block */
    double *line[2];      /* a block each */
    double *work;         /* LAPACK's */

    rb_allocation all[RB_MEMORY_KINDS];
} rb_pca_buffers;

static inline int64_t rb_pca_lane_room(const rb_pca_plan *plan) {
    return plan->piece_bytes / (int64_t)sizeof(rb_lane_sums);
}

/* Only the first rank has room to solve. */
void rb_pca_lay_out(const rb_job *job, const rb_pca_plan *plan, bool is_first, rb_arenas *from,
                    rb_pca_buffers *buffers);
