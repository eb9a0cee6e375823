/* The sizes that the CUDA back end's kernels work in, and that the planner must allow for. Needs no
 * CUDA, so that cards.c can plan with the same ones. */
#pragma once

#include "kernels/backend.h"

enum { RB_CUDA_TILE_SIDE = 128, RB_CUDA_TILE_DEPTH = 16 }; /* of the direct kernel */

/* The operands of our products on the tensor cores are padded to multiples of these. */
enum { RB_CUDA_PRODUCT_ROWS = 128, RB_CUDA_PRODUCT_BYTES = 64 };
#define RB_CUDA_PRODUCT_PADDING .padding = {RB_CUDA_PRODUCT_ROWS, RB_CUDA_PRODUCT_BYTES}

/* Initialisers for the fields of an rb_backend and an rb_search_table that the planner reads. */
#define RB_CUDA_BACKEND_SIZES .direct_padding = {RB_CUDA_TILE_DEPTH, RB_CUDA_TILE_SIDE}
#define RB_CUDA_SEARCH_SIZES                                                                       \
    .patch = {8192, 16384}, .rough_type = RB_F16, .takes_bytes = true, .survivor_cost = 32,        \
    .rough_padding = {RB_CUDA_PRODUCT_ROWS, RB_CUDA_PRODUCT_ROWS, RB_CUDA_PRODUCT_BYTES}

/* Sorting a join's index takes three lists, and room for CUB. */
static inline int64_t rb_cuda_list_bytes(int64_t rows) {
    return rb_round_up(rows * 4, 256);
}

/* The planner cannot ask CUB, which wants a GPU. It has taken well under a byte for each row. */
static inline int64_t rb_cuda_cub_bytes(int64_t rows) {
    return rows + 16 * RB_KIB;
}

static inline int64_t rb_cuda_bucket_bytes(int64_t rows) {
    return 3 * rb_cuda_list_bytes(rows) + rb_cuda_cub_bytes(rows);
}

/* Building a tree takes a second list of words, a byte for each point's node, and room for CUB. */
static inline int64_t rb_cuda_tree_bytes(int64_t rows) {
    return 2 * rb_cuda_list_bytes(rows) + rb_round_up(rows, 256) + rb_cuda_cub_bytes(rows);
}

/* Measured on an H100. */
#define RB_CUDA_TREE_COSTS .costs = {350, 4000}
