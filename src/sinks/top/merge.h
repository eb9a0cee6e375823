/* Rows whose columns were searched in several parts have a saved list from each. */
#pragma once

#include "engine/merge.h"

/* The places of the datasets, and of the two matrices in a saved state. */
enum { RB_INDICES, RB_DISTANCES };

rb_status rb_merge_top(rb_merge *merge);
