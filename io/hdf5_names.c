/* Names in a dataset of strings, or of whole numbers. */
#include "io/hdf5_dataset.h"

#include "base/text.h"
#include "io/string_list.h"

#include <stdlib.h>

enum { BATCH = 256 };

typedef struct {
    rb_names names;
    char *label;
    hid_t dataset, type; /* the type that it is read as */
    int64_t first;
    rb_strings batch;
} hdf5_names;

static rb_status add_name(hdf5_names *self, const char *item, int64_t size) {
    if (H5Tget_class(self->type) == H5T_INTEGER) {
        rb_type type = H5Tget_sign(self->type) == H5T_SGN_NONE ? RB_U64 : RB_I64;
        return rb_strings_add(&self->batch,
                              rb_text_of("%.0Lf", rb_load_exactly(item, type, 0)).text, INT64_MAX);
    }
    if (H5Tis_variable_str(self->type) <= 0) return rb_strings_add(&self->batch, item, size);
    char *text = *(char *const *)item;
    rb_status status = text && strlen(text) > RB_MOST_NAME_BYTES
                           ? rb_fail("%s has a name of more than %d bytes; shorten it", self->label,
                                     RB_MOST_NAME_BYTES)
                           : rb_strings_add(&self->batch, text ? text : "", INT64_MAX);
    H5free_memory(text);
    return status;
}

static rb_status read_batch(hdf5_names *self, char *items, int64_t size) {
    hsize_t count = rb_min(BATCH, self->names.count - self->first);
    RB_HDF5_HANDLE in_file = H5Dget_space(self->dataset);
    RB_HDF5_TRY(self->label, in_file);
    RB_HDF5_HANDLE in_memory = H5Screate_simple(1, &count, NULL);
    RB_HDF5_TRY(self->label, in_memory);
    RB_HDF5_TRY(self->label,
                H5Sselect_hyperslab(in_file, H5S_SELECT_SET, (hsize_t[]){self->first, 0}, NULL,
                                    (hsize_t[]){count, 1}, NULL));
    RB_HDF5_TRY(self->label,
                H5Dread(self->dataset, self->type, in_memory, in_file, H5P_DEFAULT, items));
    for (hsize_t at = 0; at < count; at++) RB_TRY(add_name(self, items + at * size, size));
    return RB_OK;
}

static rb_status get(rb_names *names, int64_t index, const char **name) {
    hdf5_names *self = (hdf5_names *)names;
    if (index < self->first || index >= self->first + self->batch.count) {
        rb_strings_free(&self->batch);
        self->first = index;
        rb_hdf5_enter();
        int64_t size = (int64_t)H5Tget_size(self->type);
        char *items = calloc(BATCH, size);
        rb_status status = items ? read_batch(self, items, size) : rb_fail("out of host memory");
        rb_hdf5_leave();
        free(items);
        RB_TRY(status);
    }
    *name = self->batch.items[index - self->first];
    return RB_OK;
}

static void close_names(rb_names *names) {
    hdf5_names *self = (hdf5_names *)names;
    rb_hdf5_enter();
    rb_hdf5_release(self->type);
    rb_hdf5_release(self->dataset);
    rb_hdf5_leave();
    rb_strings_free(&self->batch);
    free(self->label);
    free(self);
}

static bool has_length(hid_t dataset, int64_t count) {
    RB_HDF5_HANDLE space = H5Dget_space(dataset);
    hsize_t extents[H5S_MAX_RANK] = {1, 1};
    int dimensions = H5Sget_simple_extent_dims(space, extents, NULL);
    return (dimensions == 1 || dimensions == 2) && (int64_t)extents[0] == count && extents[1] == 1;
}

/* Leaves the type invalid for a dataset that holds no names. */
static rb_status choose_type(hdf5_names *self) {
    RB_HDF5_HANDLE stored = H5Dget_type(self->dataset);
    RB_HDF5_TRY(self->label, stored);
    bool is_matlab = H5Aexists(self->dataset, "MATLAB_class") > 0; /* whose letters are integers */
    if (H5Tget_class(stored) == H5T_INTEGER && !is_matlab)
        self->type =
            H5Tcopy(H5Tget_sign(stored) == H5T_SGN_NONE ? H5T_NATIVE_UINT64 : H5T_NATIVE_INT64);
    if (H5Tget_class(stored) != H5T_STRING) return RB_OK;
    if (H5Tget_size(stored) > RB_MOST_NAME_BYTES)
        return rb_fail("%s has names of more than %d bytes; shorten them", self->label,
                       RB_MOST_NAME_BYTES);
    RB_HDF5_TRY(self->label, self->type = H5Tcopy(stored));
    RB_HDF5_TRY(self->label,
                H5Tset_strpad(self->type, H5T_STR_NULLPAD)); /* Fortran pads with spaces */
    return RB_OK;
}

static rb_status open_list(const rb_hdf5_dataset *matrix, rb_name_list list, hdf5_names *self) {
    const char *inside = matrix->name + strlen(matrix->path) + 1;
    int folder = (int)(strrchr(inside, '/') - matrix->name);
    if (asprintf(&self->label, "%.*s/%s", folder, matrix->name, rb_name_dataset(list)) < 0) {
        self->label = NULL;
        return rb_fail("out of host memory");
    }
    if (strcmp(self->label, matrix->name) == 0) return RB_OK;
    self->dataset = H5Dopen2(matrix->file, self->label + (inside - matrix->name), H5P_DEFAULT);
    bool fits = self->dataset >= 0 && has_length(self->dataset, self->names.count);
    return fits ? choose_type(self) : RB_OK;
}

rb_status rb_hdf5_open_names(rb_hdf5_dataset *matrix) {
    rb_shape shape = rb_source_seen(&matrix->source);
    for (rb_name_list list = 0; list < RB_NAME_LISTS; list++) {
        hdf5_names *self = calloc(1, sizeof *self);
        if (!self) return rb_fail("out of host memory");
        self->names = (rb_names){list == RB_COL_NAMES ? shape.cols : shape.rows, get, close_names};
        rb_status status = open_list(matrix, list, self);
        if (status == RB_OK && self->type > 0)
            matrix->source.names[list] = &self->names;
        else
            close_names(&self->names);
        RB_TRY(status);
    }
    return RB_OK;
}
