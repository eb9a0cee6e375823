/* A launcher can give each rank a command line of its own. Ranks that were not asked for the same
 * job would mix their results, or wait for each other for ever. */
#pragma once

#include "mpi/world.h"

/* Collective. Fails unless the ranks have the same arguments, apart from --memory, --threads,
 * --quiet and, with `may_have_gpus`, --gpu. */
rb_status rb_check_same_call(const rb_world *world, char *const *arguments, int count,
                             bool may_have_gpus);
