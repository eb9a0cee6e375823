/* What the inspections of several operations share. See `inspect` in job/operation.h. */
#pragma once

#include "io/derived_source.h"
#include "ops/common/scan.h"

/* Collective. From now on the input's values are changed as they are read. */
rb_status rb_job_derive(rb_job *job, rb_input input, rb_derivation derivation);

/* For an operation that subtracts. A double rounds integers from 2^53 on by little, but subtraction
 * can leave nothing else, so a job that has such integers is made exact. */
rb_status rb_inspect_integers(rb_job *job, bool subtracts_means);
