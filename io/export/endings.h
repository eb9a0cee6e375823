/* What the ending of an output's name promises. */
#pragma once

#include "base/status.h"

/* For a command that writes HDF5: fails if the ending of `path` promises another format. */
rb_status rb_check_output_ending(rb_context *ctx, const char *path);
