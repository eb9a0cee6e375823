/* One tile of a result, from a panel of each operand. This is all that an operation has to give
 * the engine; it is written once, in terms of the back end's table. */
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
    RB_JOIN,
    RB_METHODS
} rb_method;
typedef unsigned rb_methods; /* a bit for each */

const char *rb_method_name(rb_method method);

typedef struct rb_kernel rb_kernel;

/* What stays the same for every tile of a job. */
typedef struct {
    const rb_kernel *kernel;
    rb_method method; /* as asked for */
    rb_threads block; /* for RB_TILED and RB_NAIVE */
    rb_type a_type, b_type, result_type;
    int64_t depth;     /* the whole summed dimension */
    bool saves_memory; /* the cost is wanted of a way that needs less memory */

    bool centred, has_weight_vector; /* outer */
    double weight, shift;
    rb_metric metric; /* pairwise, and RB_DOT for RB_TILED */
    double p;
    bool in_degrees;      /* as the places are stored; the kernel gets radians */
    bool splits_integers; /* some are too wide for a double, and the metric subtracts them */
    rb_selection selection;
    const rb_rule *rule;
    rb_key_sample keys;
    rb_kinship kinship;
} rb_kernel_params;

typedef struct {
    rb_view a, b;        /* rows of c x panel depth, columns of c x panel depth */
    rb_view weights;     /* 1 x panel depth */
    int64_t first_depth; /* where the panel starts */
    const rb_sum *a_means, *b_means;
    rb_view c;
    bool first, last; /* of this tile's panels */
    bool diagonal;    /* a is b, and only the lower triangle of c counts */
    /* The workspace keeps its contents from one panel of a tile to the next. */
    rb_arena workspace, host_workspace;
    bool has_last_b; /* `b` is what it was in the call before */

    /* What the plan counted on. */
    int slices;
    const rb_rates *rates;
} rb_tile;

typedef struct {
    int64_t rows, cols, depth;
} rb_extent;

/* One of these: values to choose from, or a rule to run. */
typedef struct {
    const rb_candidates *candidates;
    const rb_join *join;
} rb_findings;

/* One call of a search keeps the device for about this long at most, so that a run can stop. */
#define RB_BURST_SECONDS 0.2

/* Where a search leaves what it finds. */
typedef struct rb_consumer rb_consumer;
struct rb_consumer {
    rb_status (*take)(rb_consumer *sink, rb_findings findings);
    /* Hears of the pairs whose work has just been queued. It may wait for the device, or fail. */
    rb_status (*pace)(rb_consumer *sink, double pairs);
    const rb_neighbour *bounds; /* under --top, those of the tile's rows; else NULL */
};

/* A tile that is searched, and never stored: its `c` has a shape, but no data. */
typedef struct {
    rb_tile tile;
    rb_block place;     /* in the result */
    bool is_first_pass; /* this panel is only to be surveyed */
    bool is_first;      /* of this rank's calls */
    rb_consumer *sink;
    rb_invalid_tally *invalid; /* on the device */

    /* What the plan counted on. */
    rb_extent largest;
    rb_method method;
} rb_search;

typedef struct {
    int64_t workspace_bytes, host_workspace_bytes;
    int64_t library_bytes; /* on the host, that a library allocates for itself */
    double seconds;
    double worst_seconds; /* where the data may make a tile far slower than that; else 0 */
    double b_seconds;     /* the part of them that is saved when `b` is as it was */
    rb_method method;     /* the one most likely to run */
    double burst_seconds; /* of a search: between two calls of its sink's pace(); else 0 */
    int slices;           /* of int8, that the workspace has room for */
} rb_tile_cost;

typedef struct {
    rb_method method;
    int products; /* under RB_INT8, where they were counted */
} rb_choice;

/* All that a tile keeps from one panel to the next, in the same form on every back end and under
 * every plan. A view with no data is not in use. */
enum { RB_PAIR_ACCUMULATORS = 3 };
typedef struct {
    rb_view of_pairs[RB_PAIR_ACCUMULATORS]; /* each shaped like c */
    rb_view of_rows, of_cols;               /* a line of doubles for each row of a, and of b */
} rb_accumulators;

struct rb_kernel {
    int flops_per_term;
    int64_t most_depth; /* of one panel */
    /* The workspace suffices for every tile that is no larger than `extent`. */
    rb_tile_cost (*cost)(const rb_kernel_params *params, const rb_backend *backend,
                         const rb_rates *rates, rb_extent extent);
    rb_status (*load)(const rb_kernel_params *params, rb_device *device);
    /* Queues the work on the compute stream, and tells which method it chose. */
    rb_status (*run)(const rb_kernel_params *params, rb_device *device, rb_tile tile,
                     rb_choice *choice);

    /* For pairwise. A tile of several panels may need them all surveyed before the first is run. */
    rb_status (*find_row_stats)(const rb_kernel_params *params, rb_device *device, rb_tile tile);
    rb_status (*search)(const rb_kernel_params *params, rb_device *device, const rb_search *search,
                        rb_methods *methods);

    /* NULL where that is just c. `largest` is the plan's tile. */
    rb_accumulators (*carry)(const rb_kernel_params *params, const rb_device *device, rb_tile tile,
                             rb_extent largest);
};

/* Loads all that tiles of this cost may run. */
rb_status rb_kernel_load(const rb_kernel_params *params, rb_device *device,
                         const rb_tile_cost *cost);

/* Whether a search of a tile on the diagonal computes only half of it. */
bool rb_patches_mirror(const rb_kernel_params *params);

extern const rb_kernel rb_kernel_matmul, rb_kernel_outer, rb_kernel_pairwise, rb_kernel_rule,
    rb_kernel_kinship;

/* Where kinship keeps the calls that a tile's pairs share. No data if it does not count them. */
rb_view rb_kinship_calls(const rb_kernel_params *params, const rb_device *device, rb_tile tile);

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
