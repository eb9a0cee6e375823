/* Copies a matrix from one kind of file to another. Both calls are collective, stream through a
 * small buffer, and leave a whole file or none. */
#ifndef RB_OPS_CONVERT_H
#define RB_OPS_CONVERT_H

#include "io/output.h"
#include "io/source.h"
#include "mpi/world.h"

/* To a new HDF5 file, as the dataset `name`. */
rb_status rb_import(const rb_world *world, const rb_source *source, rb_output *output,
                    const char *name, const char *command_line);

rb_status rb_export_raw(const rb_world *world, const rb_source *source, rb_output *output);

#endif
