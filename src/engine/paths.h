/* Makes sure that a run can write its files, and that they destroy nothing. */
#ifndef RB_ENGINE_PATHS_H
#define RB_ENGINE_PATHS_H

#include "engine/run.h"
#include "io/output.h"

/* Local to a rank, and changes nothing. */
rb_status rb_check_paths(const rb_job *job, const rb_run_options *options, const rb_output *output);

#endif
