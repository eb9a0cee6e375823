/* Reads a virtual dataset from its parts, with only a few of them open at a time. HDF5 itself keeps
 * them all open, and silently reads the fill value for any that it cannot open. Private to io/;
 * call under RB_HDF5_LOCK. */
#pragma once

#include "io/formats/hdf5/dataset.h"

/* Fails if a part is missing or does not fit. The dataset takes on its parts' files and chunks. */
rb_status rb_virtual_open(rb_hdf5_dataset *dataset, hid_t creation);

/* As H5Dread(), in the dataset's native type. Fails if a part has changed since the opening. */
rb_status rb_virtual_read(rb_virtual *parts, hid_t in_memory, hid_t in_whole, void *into);

void rb_virtual_close(rb_virtual *parts); /* accepts NULL */

/* The path of the file that a mapping of the dataset `whole` names, in a buffer of PATH_MAX bytes.
 * False if there is none. */
bool rb_find_part_file(rb_context *ctx, hid_t whole, const char *file_name, char *path);
