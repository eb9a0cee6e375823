/* Decides whether to resume, discard or refuse the files that an earlier run left at the output. */
#pragma once

#include "io/store/journal.h"
#include "io/store/output.h"
#include "job/signature.h"

typedef enum {
    RB_AFRESH,
    RB_AGAIN, /* afresh, though the output is already this job's result */
    RB_CONTINUED,
    RB_NOTHING_TO_DO,
} rb_start;

/* For the rank that owns the output, which holds the lock afterwards. `journal` gets the job's
 * signature, and any progress to resume from. Free it after a failure too. */
rb_status rb_take_over(const rb_job *job, rb_output *output, bool resumes, rb_journal *journal,
                       rb_digests *digests, rb_start *start);
