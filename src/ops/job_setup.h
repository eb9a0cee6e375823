/* The steps that all operations take. Private to this folder. */
#ifndef RB_OPS_JOB_SETUP_H
#define RB_OPS_JOB_SETUP_H

#include "base/text.h"
#include "ops/ops.h"

rb_job rb_job_new(const char *command, const char *dataset, const rb_kernel *kernel);

rb_status rb_operand_open(const char *argument, bool turned, rb_operand *operand);

/* Opens A and B, once if they are the same dataset. */
rb_status rb_job_open_operands(rb_job *job, const char *a, bool a_turned, const char *b,
                               bool b_turned);

/* The same for pairwise, where A may stand in for B. */
rb_status rb_job_open_pair(rb_job *job, const rb_pairwise_options *options);

/* f32 when every matrix is f32 or f16, and otherwise f64. Genotypes count as integers. */
rb_type rb_job_natural_type(const rb_job *job);

/* Derives the rest of the job from its operands, whose depths must match by now. */
rb_status rb_job_settle(rb_job *job, const rb_result_options *result, rb_type default_type,
                        bool symmetric);

rb_text rb_shape_text(rb_shape shape);

#endif
