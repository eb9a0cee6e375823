/* Datasets whose data lies in other files. */
#include "io/hdf5_dataset.h"

#include "base/text.h"
#include "io/hdf5_skeleton.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct {
    char text[2 * PATH_MAX];
} long_path;

static long_path path_in(const char *folder, const char *name) {
    long_path path;
    bool as_given = !folder[0] || name[0] == '/';
    snprintf(path.text, sizeof path.text, "%s%s%s", as_given ? "" : folder, as_given ? "" : "/",
             name);
    return path;
}

static hid_t open_in(const char *folder, const char *file_name, const char *dataset_name) {
    RB_HDF5_HANDLE file = rb_hdf5_try_file(path_in(folder, file_name).text);
    return file < 0 ? H5I_INVALID_HID : H5Dopen2(file, dataset_name, H5P_DEFAULT);
}

/* Looks where HDF5 does: at an absolute path as given, and then with only its last part, beside
 * the virtual file, in the working folder, and beside the file that a link stands for. */
static hid_t open_part(const char *holder, const char *file_name, const char *dataset_name) {
    if (strcmp(file_name, ".") == 0) return open_in("", holder, dataset_name);
    char folder[PATH_MAX];
    rb_folder_of(holder, folder);
    hid_t part = open_in(folder, file_name, dataset_name);
    if (file_name[0] == '/') file_name = strrchr(file_name, '/') + 1;
    if (part < 0) part = open_in(folder, file_name, dataset_name);
    if (part < 0) part = open_in("", file_name, dataset_name);
    char real[PATH_MAX];
    if (part >= 0 || !realpath(holder, real)) return part;
    rb_folder_of(real, folder);
    return open_in(folder, file_name, dataset_name);
}

/* Since `stitch` ran, a part's name may have come to stand for some other result. */
static bool is_foreign(hid_t whole, hid_t part) {
    rb_text wanted, found;
    RB_HDF5_HANDLE whole_file = H5Iget_file_id(whole);
    RB_HDF5_HANDLE part_file = H5Iget_file_id(part);
    return rb_hdf5_read_digest(whole_file, "stitched_job", &wanted) &&
           (!rb_hdf5_read_digest(part_file, "whole_job", &found) ||
            strcmp(found.text, wanted.text) != 0);
}

rb_status rb_hdf5_note_holder(rb_hdf5_dataset *dataset, hid_t object) {
    char holder[PATH_MAX];
    RB_HDF5_TRY(dataset->name, H5Fget_name(object, holder, sizeof holder));
    return rb_source_add_file(&dataset->source, holder);
}

static rb_status note_part(rb_hdf5_dataset *dataset, hid_t part) {
    RB_TRY(rb_hdf5_note_holder(dataset, part));
    RB_HDF5_HANDLE creation = H5Dget_create_plist(part);
    RB_HDF5_TRY(dataset->name, creation);
    return H5Pget_layout(creation) == H5D_CHUNKED ? rb_hdf5_note_chunks(dataset, creation) : RB_OK;
}

/* Turns each %% into %. False for a pattern, which stands for any number of names. */
static bool make_literal(char *name) {
    for (char *sign = name; (sign = strchr(sign, '%')); sign++) {
        if (sign[1] != '%') return false;
        memmove(sign, sign + 1, strlen(sign));
    }
    return true;
}

rb_status rb_hdf5_check_virtual(rb_hdf5_dataset *dataset, hid_t creation) {
    if (getenv("HDF5_VDS_PREFIX")) return RB_OK; /* the user has taken the search over */
    char holder[PATH_MAX], file_name[PATH_MAX], part_name[PATH_MAX];
    size_t parts;
    RB_HDF5_TRY(dataset->name, H5Fget_name(dataset->dataset, holder, sizeof holder));
    RB_HDF5_TRY(dataset->name, H5Pget_virtual_count(creation, &parts));
    for (size_t index = 0; index < parts; index++) {
        RB_HDF5_TRY(dataset->name, H5Pget_virtual_filename(creation, index, file_name, PATH_MAX));
        RB_HDF5_TRY(dataset->name, H5Pget_virtual_dsetname(creation, index, part_name, PATH_MAX));
        if (!make_literal(file_name) || !make_literal(part_name)) continue;
        RB_HDF5_HANDLE part = open_part(holder, file_name, part_name);
        if (part < 0)
            return rb_fail("%s is a virtual dataset, and its part %s:%s cannot be opened; put that "
                           "file beside %s",
                           dataset->name, file_name, part_name, holder);
        if (is_foreign(dataset->dataset, part))
            return rb_fail("%s reads from %s, which now holds another job's rows; put the right "
                           "part beside %s, or stitch the new ones",
                           dataset->name, file_name, holder);
        RB_TRY(note_part(dataset, part));
    }
    return RB_OK;
}

rb_status rb_hdf5_check_external(rb_hdf5_dataset *dataset, hid_t creation, int64_t bytes) {
    char folder[PATH_MAX] = "", name[PATH_MAX] = "";
    RB_HDF5_HANDLE access = H5Dget_access_plist(dataset->dataset);
    RB_HDF5_TRY(dataset->name, access);
    RB_HDF5_TRY(dataset->name, H5Pget_efile_prefix(access, folder, sizeof folder));
    for (unsigned index = 0; bytes > 0; index++) {
        off_t offset;
        hsize_t room;
        RB_HDF5_TRY(dataset->name,
                    H5Pget_external(creation, index, sizeof name - 1, name, &offset, &room));
        int64_t used = room < (hsize_t)bytes ? (int64_t)room : bytes;
        struct stat found;
        if (stat(path_in(folder, name).text, &found) != 0 || found.st_size < offset + used)
            return rb_fail("%s keeps its data in %s, which is missing or truncated; copy it again, "
                           "or point HDF5_EXTFILE_PREFIX at its folder",
                           dataset->name, name);
        RB_TRY(rb_source_add_file(&dataset->source, path_in(folder, name).text));
        bytes -= used;
    }
    return RB_OK;
}
