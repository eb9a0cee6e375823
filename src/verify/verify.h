/* --verify: reads a result back and checks it against the inputs.
 *
 * This folder shares no arithmetic with the kernels. It sums by the plain formula, and
 * allows each entry the error that the accuracy promise allows. */
#ifndef RB_VERIFY_VERIFY_H
#define RB_VERIFY_VERIFY_H

#include "engine/job.h"
#include "mpi/placement.h"

/* Collective. Notes the worst error, or gives RB_ERROR_VERIFY and names a wrong entry or row. */
rb_status rb_verify(const rb_world *world, const rb_job *job, const char *result_path,
                    const rb_resources *resources);

#endif
