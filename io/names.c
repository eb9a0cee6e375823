#include "io/names.h"

#include "io/hdf5_library.h"

#include <stdlib.h>
#include <string.h>

rb_status rb_names_add(rb_names *names, const char *name) {
    if (names->count == names->room) {
        char **items = realloc(names->items, (2 * names->room + 16) * sizeof *items);
        if (!items) return rb_fail("out of host memory");
        names->items = items;
        names->room = 2 * names->room + 16;
    }
    names->items[names->count] = strdup(name);
    return names->items[names->count++] ? RB_OK : rb_fail("out of host memory");
}

void rb_names_free(rb_names *names) {
    for (int64_t at = 0; at < names->count; at++) free(names->items[at]);
    free(names->items);
    *names = (rb_names){0};
}

static rb_status read_strings(hid_t file, const char *path, const char *name, rb_names *names) {
    if (H5Lexists(file, name, H5P_DEFAULT) <= 0) return RB_OK;
    RB_HDF5_HANDLE dataset = H5Dopen2(file, name, H5P_DEFAULT);
    RB_HDF5_TRY(path, dataset);
    RB_HDF5_HANDLE type = H5Dget_type(dataset);
    RB_HDF5_TRY(path, type);
    RB_HDF5_HANDLE space = H5Dget_space(dataset);
    RB_HDF5_TRY(path, space);
    if (H5Tis_variable_str(type) <= 0)
        return rb_fail("%s:%s is not as rowblock writes it; store strings of variable length", path,
                       name);
    int64_t count = H5Sget_simple_extent_npoints(space);
    char **strings = calloc(count + 1, sizeof *strings);
    if (!strings) return rb_fail("out of host memory");
    rb_status status = H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, strings) >= 0
                           ? RB_OK
                           : rb_hdf5_damaged(path);
    for (int64_t at = 0; at < count; at++) {
        if (status == RB_OK) status = rb_names_add(names, strings[at] ? strings[at] : "");
        H5free_memory(strings[at]);
    }
    free(strings);
    return status;
}

rb_status rb_names_read(const char *path, const char *dataset, rb_names *names) {
    hid_t file = H5I_INVALID_HID;
    rb_hdf5_enter();
    rb_status status = rb_hdf5_open_file(path, &file);
    if (status == RB_OK) status = read_strings(file, path, dataset, names);
    rb_hdf5_release(file);
    rb_hdf5_leave();
    return status;
}
