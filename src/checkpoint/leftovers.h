/* What becomes of the files that an earlier run has left under the output's name. */
#pragma once

#include "base/text.h"
#include "io/store/journal.h"
#include "io/store/output.h"
#include "job/signature.h"

typedef enum {
    RB_AFRESH,
    RB_AGAIN, /* afresh, though the output is this job's result already */
    RB_CONTINUED,
    RB_NOTHING_TO_DO,
} rb_start;

/* For the output's owner, which it leaves holding the lock. `journal` gets the job's items, and the
 * progress to continue from, if any. Free it after a failure too. */
rb_status rb_take_over(const rb_job *job, rb_output *output, bool resumes, rb_journal *journal,
                       rb_digests *digests, rb_start *start);
