/* Times a job whose operands and result lie in a device's memory, and checks the result. */
#pragma once

#include "job/job.h"
#include "mpi/placement.h"
#include "ops/gen/gen.h"

/* Generates a matrix in the device's memory. The caller releases its data, after a failure too. */
rb_status rb_generate_on(rb_device *device, rb_fill fill, rb_named_matrix *made);

/* The time in the kernel: the median of several runs, after one to warm up. It is 0 for a job that
 * a CPU would take too long over. Gives RB_ERROR_VERIFY for a wrong result. */
rb_status rb_time_job(const rb_job *job, rb_device *device, const rb_resources *resources,
                      double *seconds);
