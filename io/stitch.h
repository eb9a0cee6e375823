/* Makes the parts of a result, each computed with --rows, open as one. */
#ifndef RB_IO_STITCH_H
#define RB_IO_STITCH_H

#include "io/output.h"

/* Writes and commits a small file of virtual datasets, which read from the parts. Fails unless the
 * parts come from one job and hold each of its rows once. They may be in any order. */
rb_status rb_stitch(char *const *paths, int count, const char *command_line, rb_output *output);

#endif
