#include "kernels/cards.h"

#include "kernels/gpu_rates.h"
#include "kernels/gpu_sizes.h"
#include "kernels/join.h"
#include "kernels/search.h"
#include "kernels/tree.h"

#include <stdio.h>
#include <strings.h>

/* The SXM models at their boost clocks, and the A100 with 80 GB. The memory is about what CUDA
 * leaves free. */
static const struct {
    rb_card card;
    int64_t gibibytes;
} cards[] = {
    {{"A100", 80, 108, 1.41e9, 2, true}, 78},
    {{"H100", 90, 132, 1.98e9, 2, true}, 78},
    {{"H200", 90, 132, 1.98e9, 2, true}, 139},
};

bool rb_card_named(const char *name, rb_gpu *gpu) {
    for (int at = 0; at < RB_COUNT(cards); at++) {
        rb_card card = cards[at].card;
        if (strcasecmp(card.name, name) != 0) continue;
        *gpu = (rb_gpu){.major = card.capability / 10,
                        .minor = card.capability % 10,
                        .memory_bytes = cards[at].gibibytes * 1024 * RB_MIB,
                        .rates = rb_gpu_rates(card)};
        snprintf(gpu->name, sizeof gpu->name, "%s", card.name);
        return true;
    }
    return false;
}

static const rb_search_table search = {RB_CUDA_SEARCH_SIZES};
static const rb_join_table join = {.sort_bytes = rb_cuda_bucket_bytes};
static const rb_tree_table tree = {RB_CUDA_TREE_COSTS, .sort_bytes = rb_cuda_tree_bytes};
static const rb_code_table codes = {RB_CUDA_PRODUCT_PADDING};

const rb_backend rb_backend_card = {.name = "cuda",
                                    RB_CUDA_BACKEND_SIZES,
                                    .search = &search,
                                    .join = &join,
                                    .tree = &tree,
                                    .codes = &codes};
