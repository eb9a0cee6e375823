/* --dry-run: plans a job for some counts of ranks, and says how long each would take. */
#pragma once

#include "engine/options.h"

/* Collective. A trial of the disk, if there is one, goes in the folder of the path `beside`. */
rb_status rb_dry_run(const rb_job *job, const rb_run_settings *options, const char *beside);

/* The name of an input that is only a shape, or NULL if all have values. */
const char *rb_shape_among_inputs(const rb_job *job);
