/* The steps that all operations take. Private to this folder. */
#pragma once

#include "base/text.h"
#include "job/signature.h"
#include "ops/ops.h"

rb_job rb_job_new(const char *command, const char *dataset, const rb_kernel *kernel,
                  const rb_result_options *result);

rb_status rb_operand_open(const rb_job *job, const char *argument, bool transposed,
                          rb_operand *operand);

/* Opens A and B, once if they are the same dataset. */
rb_status rb_job_open_operands(rb_job *job, const char *a, bool a_transposed, const char *b,
                               bool b_transposed);

/* The same for pairwise, where A may stand in for B. */
rb_status rb_job_open_pair(rb_job *job, const rb_pairwise_options *options);

/* f32 when every matrix is f32 or f16, and otherwise f64. Genotypes count as integers. */
rb_type rb_job_natural_type(const rb_job *job);

/* Derives the rest of the job from its operands, whose depths must match by now, and compares
 * their names. */
rb_status rb_job_settle(rb_job *job, const rb_result_options *result, rb_type default_type,
                        bool symmetric);

/* An operand, or an option that changes the result. With no value or source it is absent. Journals
 * and outputs hold these, so a name or a form of value must never change. */
typedef struct {
    const char *name, *value;
    const rb_source *source;
} rb_signature_item;

#define RB_GIVEN(flag) ((flag) ? "given" : NULL)

rb_text rb_exact_text(double value);

/* Once the job is settled. It adds the facts that all operations share. */
rb_status rb_job_describe(rb_job *job, const rb_signature_item *signature, int count);

/* Adds a fact for a .bed whose samples are not simply the lines of its .fam, split at white space.
 * Work that was saved under that plain reading is then done again. */
rb_status rb_job_describe_samples(rb_job *job, const char *operand, const rb_source *source);

/* rb_job_describe(), for pairwise. `rule` stands for its text, if there is one. */
rb_status rb_job_describe_pair(rb_job *job, const rb_pairwise_options *options, const char *rule);

rb_text rb_shape_text(rb_shape shape);
