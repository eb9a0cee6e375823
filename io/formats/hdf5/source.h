/* An HDF5 dataset as a source. */
#pragma once

#include "io/source.h"

/* With no `dataset`, takes the file's only matrix or vector. */
rb_status rb_hdf5_source_open(rb_context *ctx, const char *path, const char *dataset, rb_find find,
                              rb_source **source);

bool rb_hdf5_has_attribute(rb_context *ctx, const char *path, const char *name); /* on the root */

extern const char rb_hdf5_version[];
