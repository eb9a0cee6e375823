/* Makes sure that a run can write its files, and that they destroy nothing. */
#pragma once

#include "engine/options.h"
#include "io/store/output.h"

/* Local to a rank, and changes nothing. */
rb_status rb_check_paths(const rb_job *job, const rb_run_settings *options,
                         const rb_output *output);
