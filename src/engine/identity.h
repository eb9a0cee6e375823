/* What makes a job the job that it is, as a list of facts: the options that change its result, and
 * its inputs' paths, sizes and times. */
#ifndef RB_ENGINE_IDENTITY_H
#define RB_ENGINE_IDENTITY_H

#include "base/text.h"
#include "engine/job.h"
#include "io/output.h"

rb_status rb_facts_add(rb_strings *facts, const char *name, const char *format, ...) RB_PRINTF(3);

/* Says which dataset `name` is, in a way that holds in any working folder. */
rb_status rb_facts_add_source(rb_strings *facts, const char *name, const rb_source *source);

typedef struct {
    rb_text job;
    rb_text whole_job; /* the same whatever --rows says */
} rb_digests;

/* The job's own facts, and then the state of each file that it reads. The digests leave out the
 * state of an input that the result will replace. Free `facts` after a failure too. */
rb_status rb_identify(const rb_job *job, const char *output_path, rb_strings *facts,
                      rb_digests *digests);

/* Fails unless they are the same, with a message such as "--alpha was 1, and is now 2". */
rb_status rb_facts_compare(const rb_strings *then, const rb_strings *now);

/* For a finished result, which would mix the old values with the new. `then` is from the start. */
rb_status rb_check_inputs_unchanged(const rb_job *job, const rb_output *output,
                                    const rb_strings *then);

#endif
