#include "io/hdf5_dataset.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static bool holds_dataset(const char *folder, const char *file_name, const char *dataset_name) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s%s%s", folder, folder[0] ? "/" : "", file_name);
    RB_HDF5_HANDLE file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (file < 0) return false;
    RB_HDF5_HANDLE dataset = H5Dopen2(file, dataset_name, H5P_DEFAULT);
    return dataset >= 0;
}

/* Looks where HDF5 does: at the path as given, then beside the virtual file and in the working
 * folder, where an absolute path keeps only its last part. */
static bool part_exists(const char *holder, const char *file_name, const char *dataset_name) {
    if (strcmp(file_name, ".") == 0) return holds_dataset("", holder, dataset_name);
    if (holds_dataset("", file_name, dataset_name)) return true;
    if (file_name[0] == '/') file_name = strrchr(file_name, '/') + 1;
    char folder[PATH_MAX];
    rb_folder_of(holder, folder);
    return holds_dataset(folder, file_name, dataset_name) ||
           holds_dataset("", file_name, dataset_name);
}

rb_status rb_hdf5_check_virtual(const rb_hdf5_dataset *dataset, hid_t creation) {
    if (getenv("HDF5_VDS_PREFIX")) return RB_OK; /* the user has taken the search over */
    char holder[PATH_MAX], file_name[PATH_MAX], part_name[PATH_MAX];
    size_t parts;
    RB_HDF5_TRY(dataset->name, H5Fget_name(dataset->dataset, holder, sizeof holder));
    RB_HDF5_TRY(dataset->name, H5Pget_virtual_count(creation, &parts));
    for (size_t part = 0; part < parts; part++) {
        RB_HDF5_TRY(dataset->name, H5Pget_virtual_filename(creation, part, file_name, PATH_MAX));
        RB_HDF5_TRY(dataset->name, H5Pget_virtual_dsetname(creation, part, part_name, PATH_MAX));
        bool is_pattern = strchr(file_name, '%') || strchr(part_name, '%');
        if (!is_pattern && !part_exists(holder, file_name, part_name))
            return rb_fail("%s is a virtual dataset, and its part %s:%s cannot be opened; put that "
                           "file beside %s",
                           dataset->name, file_name, part_name, holder);
    }
    return RB_OK;
}
