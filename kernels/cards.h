/* GPUs that a dry run can plan for where there is none, even in a build without CUDA. */
#pragma once

#include "kernels/backend.h"

#define RB_CARD_NAMES "a100|h100|h200"

/* False if the name, in any letter case, is none of those. */
bool rb_card_named(const char *name, rb_gpu *gpu);

/* Has what the planner reads of the CUDA back end, and no functions to run anything. */
extern const rb_backend rb_backend_card;
