/* One tile of a result, from a panel of each operand. This is all that an operation has to give
 * the engine; it is written once, in terms of the back end's table. */
#ifndef RB_KERNELS_TILE_H
#define RB_KERNELS_TILE_H

#include "base/arena.h"
#include "kernels/backend.h"

typedef enum { RB_AUTO, RB_BLAS, RB_INT8, RB_TILED, RB_NAIVE, RB_DIRECT, RB_METHODS } rb_method;

const char *rb_method_name(rb_method method);

typedef struct rb_kernel rb_kernel;

/* What stays the same for every tile of a job. */
typedef struct {
    const rb_kernel *kernel;
    rb_method method; /* as asked for */
    rb_threads block; /* for RB_TILED and RB_NAIVE */
    rb_type a_type, b_type, result_type;
    int64_t depth; /* the whole summed dimension */

    bool centred, has_weight_vector; /* outer */
    double weight, shift;
    rb_term metric; /* pairwise */
} rb_recipe;

typedef struct {
    rb_view a, b;    /* rows of c x panel depth, columns of c x panel depth */
    rb_view weights; /* 1 x panel depth */
    const rb_sum *a_means, *b_means;
    rb_view c;
    bool first, last; /* of this tile's panels */
    bool diagonal;    /* a is b, and only the lower triangle of c counts */
    /* The workspace keeps its contents from one panel of a tile to the next. */
    rb_arena workspace, host_workspace;
} rb_tile;

typedef struct {
    int64_t rows, cols, depth;
} rb_extent;

typedef struct {
    int64_t workspace_bytes, host_workspace_bytes;
    double seconds;
    rb_method method; /* the one most likely to run */
} rb_tile_cost;

struct rb_kernel {
    int flops_per_term;
    int64_t most_depth; /* of one panel */
    /* The workspace suffices for every tile that is no larger than `extent`. */
    rb_tile_cost (*cost)(const rb_recipe *recipe, const rb_backend *backend, const rb_rates *rates,
                         rb_extent extent);
    rb_status (*load)(const rb_recipe *recipe, rb_device *device);
    /* Queues the work on the compute lane, and tells which method it chose. */
    rb_status (*run)(const rb_recipe *recipe, rb_device *device, rb_tile tile, rb_method *method);
};

extern const rb_kernel rb_kernel_matmul, rb_kernel_outer, rb_kernel_pairwise;

/* BLAS takes sides as int, and cuBLAS has been wrong where a row passed 2 GiB. */
#define RB_MOST_TILE_SIDE (INT64_C(1) << 24)

static inline rb_extent rb_tile_extent(const rb_tile *tile) {
    return (rb_extent){tile->c.rows, tile->c.cols, tile->a.cols};
}

/* A model of one product at `rate`, which also moves `bytes` through the device's memory. */
double rb_product_seconds(const rb_rates *rates, double rate, rb_extent extent, double bytes);

static inline rb_status rb_fill_zero(rb_device *device, rb_view view) {
    return device->backend->convert(device, view, rb_view_dense(NULL, view.type, 0, 0), RB_AS_IS);
}

#endif
