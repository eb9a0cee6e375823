/* Datasets whose data lies in other files. */
#include "io/formats/hdf5/dataset.h"

#include "base/context.h"
#include "base/text.h"

#include <sys/stat.h>
#include <unistd.h>

static rb_path path_in(const char *folder, const char *name) {
    return !folder[0] || name[0] == '/' ? rb_path_of("%s", name)
                                        : rb_path_of("%s/%s", folder, name);
}

static bool find_in(const char *folder, const char *name, char *path) {
    return snprintf(path, PATH_MAX, "%s", path_in(folder, name).text) < PATH_MAX &&
           access(path, F_OK) == 0;
}

/* `folders` is a list with colons between, or NULL. */
static bool find_in_any(const char *folders, const char *name, char *path) {
    while (folders && *folders) {
        int length = (int)strcspn(folders, ":");
        if (length > 0 && find_in(rb_path_of("%.*s", length, folders).text, name, path))
            return true;
        folders += length + (folders[length] == ':');
    }
    return false;
}

/* Looks where HDF5 does: at an absolute path as given, and then with only its last part, under
 * HDF5_VDS_PREFIX, beside the virtual file, in the working folder, and beside the file that a link
 * stands for. */
bool rb_find_part_file(rb_context *ctx, hid_t whole, const char *file_name, char *path) {
    char holder[PATH_MAX], real[PATH_MAX], folder[PATH_MAX] = "";
    if (H5Fget_name(whole, holder, sizeof holder) < 0) return false;
    if (strcmp(file_name, ".") == 0) return find_in("", holder, path);
    if (file_name[0] == '/') {
        if (find_in("", file_name, path)) return true;
        file_name = strrchr(file_name, '/') + 1;
    }
    if (find_in_any(ctx->virtual_prefix, file_name, path)) return true;
    RB_HDF5_HANDLE options = H5Dget_access_plist(whole); /* whose prefix has ${ORIGIN} filled in */
    if (H5Pget_virtual_prefix(options, folder, sizeof folder) > 0 &&
        find_in(folder, file_name, path))
        return true;
    rb_folder_of(holder, folder);
    if (find_in(folder, file_name, path) || find_in("", file_name, path)) return true;
    if (!realpath(holder, real)) return false;
    rb_folder_of(real, folder);
    return find_in(folder, file_name, path);
}

rb_status rb_hdf5_note_holder(rb_hdf5_dataset *dataset, hid_t object) {
    char holder[PATH_MAX];
    RB_DATASET_TRY(dataset, H5Fget_name(object, holder, sizeof holder));
    return rb_source_add_file(&dataset->source, holder);
}

rb_status rb_hdf5_check_external(rb_hdf5_dataset *dataset, hid_t creation, int64_t bytes) {
    char folder[PATH_MAX] = "", name[PATH_MAX] = "";
    RB_HDF5_HANDLE access = H5Dget_access_plist(dataset->dataset);
    RB_DATASET_TRY(dataset, access);
    RB_DATASET_TRY(dataset, H5Pget_efile_prefix(access, folder, sizeof folder));
    for (unsigned index = 0; bytes > 0; index++) {
        off_t offset;
        hsize_t room;
        RB_DATASET_TRY(dataset,
                       H5Pget_external(creation, index, sizeof name - 1, name, &offset, &room));
        int64_t used = room < (hsize_t)bytes ? (int64_t)room : bytes;
        struct stat found;
        if (stat(path_in(folder, name).text, &found) != 0 || found.st_size < offset + used)
            return rb_fail(dataset->source.ctx,
                           "%s keeps its data in %s, which is missing or truncated; copy it again, "
                           "or point HDF5_EXTFILE_PREFIX at its folder",
                           dataset->name, name);
        RB_TRY(rb_source_add_file(&dataset->source, path_in(folder, name).text));
        bytes -= used;
    }
    return RB_OK;
}
