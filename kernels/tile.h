/* One tile of a result, from a panel of each operand. An operation's kernel is written once, in
 * terms of the back end's table and the methods of method.h. */
#pragma once

#include "base/arena.h"
#include "kernels/join.h"
#include "kernels/search.h"

typedef enum {
    RB_AUTO,
    RB_BLAS,
    RB_INT8,
    RB_TILED,
    RB_NAIVE,
    RB_DIRECT,
    RB_FILTER,
    RB_TREE,
    RB_JOIN,
    RB_BIT_PLANES,
    RB_METHODS
} rb_method;
typedef unsigned rb_methods; /* a bit for each */

const char *rb_method_name(rb_method method);

/* What stays the same for every tile of a job. */
typedef struct {
    rb_method method; /* as asked for */
    rb_threads block; /* for RB_TILED and RB_NAIVE */
    rb_type a_type, b_type, result_type;
    int64_t depth;     /* the whole summed dimension */
    bool saves_memory; /* asks for the cost of a method that needs less memory */

    /* For the methods that multiply. */
    bool centred;           /* each row's mean is subtracted */
    int weights_per_column; /* 0 for none, or 3 for a weight for each genotype */

    /* For the direct kernel, whose product is the metric RB_DOT. */
    rb_metric metric;
    double p;
    bool splits_integers; /* some are too wide for a double, and the metric subtracts them */

    bool selects; /* tiles are not stored: their candidates go to a consumer */
    rb_selection selection;

    void *own; /* the operation's own parameters */
} rb_kernel_params;

typedef struct {
    int64_t rows, cols, depth;
} rb_extent;

/* One call of a search keeps the device for about this long at most, so that a run can stop. */
#define RB_BURST_SECONDS 0.2

/* Where a kernel that selects leaves its candidates. */
typedef struct rb_consumer rb_consumer;
struct rb_consumer {
    rb_status (*take)(rb_consumer *consumer, const rb_candidates *candidates);
    /* Tells whether the candidates of a block of the result could change anything. */
    rb_status (*needs)(rb_consumer *consumer, rb_block block, bool *is_needed);
    /* Hears of the pairs whose work has just been queued, and how long that may take. It may wait
     * for the device, or fail. */
    rb_status (*pace)(rb_consumer *consumer, double pairs, double seconds);
};

typedef struct {
    rb_view a, b;        /* rows of c x panel depth, columns of c x panel depth */
    rb_view weights;     /* 1 x panel depth */
    int64_t first_depth; /* where the panel starts */
    const rb_sum *a_means, *b_means;
    rb_view c;        /* where the kernel selects, it has a shape but no data */
    rb_block place;   /* in the result */
    bool first, last; /* of this tile's panels */
    bool diagonal;    /* a is b, and only the lower triangle of c counts */
    /* The workspace keeps its contents from one panel of a tile to the next. */
    rb_arena workspace, host_workspace;
    bool is_first_call;
    bool has_last_b;           /* `b` is what it was in the call before */
    rb_invalid_tally *invalid; /* on the device */
    rb_code code;              /* that the direct kernel is to use, if any */

    /* Where the kernel selects. */
    rb_selection selection;
    rb_consumer *consumer;
    const rb_neighbour *bounds; /* under a `top`: what a candidate of each row must beat */

    /* What the plan counted on. */
    rb_extent largest;
    rb_method method;
    int slices;
    const rb_rates *rates;
} rb_tile;

typedef struct {
    int64_t workspace_bytes, host_workspace_bytes;
    int64_t library_bytes; /* on the host, that a library allocates for itself */
    double seconds;
    double worst_seconds;  /* where the data may make a tile far slower than that; else 0 */
    double b_seconds;      /* the part of them that is saved when `b` is as it was */
    bool keeps_wider_b;    /* that is also saved where a triangle has only cut `b` shorter */
    bool takes_wide_tiles; /* of up to RB_MOST_WIDE_TILE_SIDE columns */
    rb_method method;      /* the one most likely to run */
    bool is_last_resort;   /* the method that the user asked for cannot take such a tile */
    double burst_seconds;  /* of a search: between two calls of its consumer's pace(); else 0 */
    int slices;            /* of int8, that the workspace has room for */
} rb_tile_cost;

/* What a kernel really ran. */
typedef struct {
    rb_methods methods;
    int products; /* under RB_INT8, where they were counted */
} rb_choice;

/* All that a tile keeps from one panel to the next, in the same form on every back end and under
 * every plan. A view with no data is not in use. */
enum { RB_PAIR_ACCUMULATORS = 1 + RB_PAIR_COUNTS };
typedef struct {
    rb_view of_pairs[RB_PAIR_ACCUMULATORS]; /* each shaped like c */
    rb_view of_rows, of_cols;               /* a line of doubles for each row of a, and of b */
} rb_accumulators;

typedef struct {
    int flops_per_term; /* 0 where pairs are tested, and nothing is summed */
    int64_t most_depth; /* of one panel */
    /* The workspace suffices for every tile that is no larger than `extent`. */
    rb_tile_cost (*cost)(const rb_kernel_params *params, const rb_backend *backend,
                         const rb_rates *rates, rb_extent extent);
    rb_status (*load)(const rb_kernel_params *params, rb_device *device);
    /* Queues the work on the compute stream, and tells which methods it chose. */
    rb_status (*run)(const rb_kernel_params *params, rb_device *device, rb_tile tile,
                     rb_choice *choice);
    /* NULL where c is the only accumulator. */
    rb_accumulators (*accumulators)(const rb_kernel_params *params, const rb_device *device,
                                    rb_tile tile);
} rb_kernel;

/* BLAS takes sides as int, and cuBLAS has been wrong where a row passed 2 GiB. */
#define RB_MOST_TILE_SIDE (INT64_C(1) << 24)
#define RB_MOST_WIDE_TILE_SIDE (INT64_C(1) << 30) /* candidates number their columns by int32 */

static inline rb_extent rb_tile_extent(const rb_tile *tile) {
    return (rb_extent){tile->c.rows, tile->c.cols, tile->a.cols};
}

/* A model of one product at `rate`, which also moves `bytes` through the device's memory. */
double rb_product_seconds(const rb_rates *rates, double rate, rb_extent extent, double bytes);

static inline double rb_direct_seconds(const rb_tile *tile, double pairs) {
    return 4 * pairs * (double)(tile->a.cols + 16) / tile->rates->direct_f32;
}

static inline rb_status rb_fill_zero(rb_device *device, rb_view view) {
    rb_view parts = rb_view_of_parts(view);
    return device->backend->convert(device, parts, rb_view_dense(NULL, parts.type, 0, 0), RB_AS_IS);
}
