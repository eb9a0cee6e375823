/* What a partitioned join needs of the rule's kernel, beyond tile.h. */
#pragma once

#include "kernels/tile.h"

/* The kernel's search, where the rows of the tile's `b` are not neighbours in B. `b_numbers` is a
 * column of i64 on the device, with their numbers in rising order. */
rb_status rb_rule_search_rows(const rb_kernel_params *params, rb_device *device,
                              const rb_search *search, rb_view b_numbers);

/* The two parts of a tile's cost: indexing and looking up its rows, and testing pairs. */
double rb_rule_lookup_seconds(const rb_rates *rates, rb_extent extent);
double rb_rule_pairs_per_second(const rb_kernel_params *params, const rb_rates *rates);
