/* --verify for clusters. Each label must be a row that is its own label, and no later than its
 * members. A few rows are recomputed: each must share its label with all that it surely pairs with,
 * and unless it is alone, perhaps pair with some row of that label. */
#pragma once

#include "verify/check.h"

rb_status rb_check_clusters(rb_check *check);
