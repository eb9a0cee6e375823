/* How the programs that write HDF5 make a dataset mean something other than what it stores. Private
 * to io/; call with the library entered. */
#pragma once

#include "io/formats/hdf5/catalog.h"
#include "io/formats/hdf5/objects.h"

/* Revises an entry that describes the dataset as it is stored. */
void rb_hdf5_apply_conventions(hid_t dataset, rb_entry *entry);

/* The parts of that which have files of their own. */
void rb_netcdf_apply(hid_t dataset, rb_entry *entry);
void rb_pandas_apply(hid_t dataset, hid_t parent, rb_entry *entry);
void rb_anndata_apply(hid_t dataset, hid_t parent, rb_entry *entry);

/* The length of the last unlimited dimension that was measured along each axis. Measuring one opens
 * all its variables, which a listing must not do again for each of them. Zeros make an empty one.
 */
typedef struct {
    hobj_ref_t scales[2];
    int64_t lengths[2];
} rb_netcdf_lengths;

/* Pads a variable that was written for only a part of an unlimited dimension. */
void rb_netcdf_pad(hid_t dataset, rb_netcdf_lengths *known, rb_entry *entry);

/* Whether the group is a sparse matrix. If so, gives its rows times its columns, or infinity. */
bool rb_hdf5_is_sparse(hid_t group, double *cells);

/* Where a group is one variable to its maker, the member that holds its values, and else NULL. */
const char *rb_hdf5_values_member(hid_t group);
