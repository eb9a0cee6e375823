/* Finding and describing datasets in an open file. Private to io/; call with the library entered.
 */
#ifndef RB_IO_HDF5_CATALOG_H
#define RB_IO_HDF5_CATALOG_H

#include "io/catalog.h"
#include "io/hdf5_library.h"
#include "io/source.h"

/* Fills in everything but the entry's name. `label` names the dataset in messages. */
rb_status rb_hdf5_describe(hid_t dataset, const char *label, rb_entry *entry);

/* The part of that which looks at attributes. */
void rb_hdf5_apply_conventions(hid_t dataset, rb_entry *entry);

bool rb_hdf5_is_sparse(hid_t group);

/* The name of the file's only matrix or vector, to be freed by the caller. */
rb_status rb_hdf5_find(hid_t file, const char *path, rb_find find, char **name);

/* When there is no such dataset, the message says what the file does hold. */
rb_status rb_hdf5_open_dataset(hid_t file, const char *path, const char *name, hid_t *dataset);

#endif
