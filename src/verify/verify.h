/* --verify: reads a result back and checks it against the inputs.
 *
 * This folder shares no arithmetic with the kernels. It sums by the plain formula, and
 * allows each entry the error that the accuracy promise allows. */
#pragma once

#include "job/job.h"
#include "mpi/placement.h"

/* Collective. Notes the worst error, or gives RB_ERROR_VERIFY and names a wrong entry or row.
 * Under --count there is no file, and this rank's `count` is what is checked. */
rb_status rb_verify(const rb_world *world, const rb_job *job, const char *result_path,
                    const rb_pair_count *count, const rb_resources *resources);

/* For one distance between two rows on the host. Not for bits or haversine. */
bool rb_distance_is_right(const rb_kernel_params *params, rb_view a, rb_view b, double got);
