/* Single-cell formats: AnnData's h5ad, and loom. Both keep names in tables beside the matrices. */
#include "io/formats/hdf5/conventions.h"
#include "io/formats/hdf5/names.h"

static bool is_called(hid_t object, const char *name) {
    return strcmp(rb_object_name(object).text, name) == 0;
}

/* True also where the mask cannot be read, since the values then cannot be trusted. */
static bool masks_any(hid_t group) {
    int64_t count = rb_member_length(group, "mask");
    RB_HDF5_HANDLE dataset = H5Dopen2(group, "mask", H5P_DEFAULT);
    RB_SCOPED_MEMORY char *mask = calloc(count + 1, 1);
    return !mask || H5Dread(dataset, H5T_NATIVE_INT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, mask) < 0 ||
           memchr(mask, 1, count);
}

void rb_anndata_apply(hid_t dataset, hid_t parent, rb_entry *entry) {
    rb_text encoding = rb_attribute_text(parent, "encoding-type");
    bool is_categorical = strcmp(encoding.text, "categorical") == 0;
    if (is_categorical) entry->is_auxiliary = true;
    /* Before version 0.8, the codes were a column that pointed to its categories. */
    if (is_categorical ? is_called(dataset, "codes")
                       : encoding.text[0] && rb_attribute_exists(dataset, "categories"))
        rb_entry_imply_missing(entry, -1, "the code for no category");
    if (strncmp(encoding.text, "nullable-", 9) != 0) return;
    if (!is_called(dataset, "values"))
        entry->is_auxiliary = true;
    else if (masks_any(parent))
        rb_entry_refuse(entry, "its mask says that some of its values are missing; store the "
                               "column with astype(float), which makes them NaN");
}

/* The index of a data frame, which may be a nullable array. */
static rb_status open_index(hid_t group, const char *frame_name, rb_names_wanted wanted) {
    RB_HDF5_HANDLE frame = H5Gopen2(group, frame_name, H5P_DEFAULT);
    rb_text name = rb_attribute_text(frame, "_index");
    if (!name.text[0]) return RB_OK;
    RB_HDF5_HANDLE index = H5Oopen(frame, name.text, H5P_DEFAULT);
    return H5Iget_type(index) == H5I_GROUP ? rb_hdf5_names_at(index, "values", wanted)
                                           : rb_hdf5_names_in(index, wanted);
}

/* `raw` has a `var` of its own, but shares `obs` with the group above it. */
static rb_status open_annotation(hid_t root, const char *frame_name, rb_names_wanted wanted) {
    if (!frame_name) return RB_OK;
    if (strcmp(frame_name, "obs") != 0 || !is_called(root, "raw"))
        return open_index(root, frame_name, wanted);
    RB_HDF5_HANDLE above = rb_object_parent(root);
    return open_index(above, frame_name, wanted);
}

rb_status rb_anndata_names(hid_t dataset, int axis, rb_names_wanted wanted) {
    static const struct {
        const char *group, *frames[2];
    } mappings[] = {{"layers", {"obs", "var"}},
                    {"obsm", {"obs"}},
                    {"obsp", {"obs", "obs"}},
                    {"varm", {"var"}},
                    {"varp", {"var", "var"}}};
    RB_HDF5_HANDLE parent = rb_object_parent(dataset);
    RB_HDF5_HANDLE above = rb_object_parent(parent);
    for (int at = 0; at < RB_COUNT(mappings); at++)
        if (is_called(parent, mappings[at].group))
            return open_annotation(above, mappings[at].frames[axis], wanted);
    if (is_called(dataset, "X")) RB_TRY(open_annotation(parent, axis ? "var" : "obs", wanted));
    /* A column of a frame, or a part of one that is categorical or nullable. */
    bool is_part = is_called(dataset, "codes") || is_called(dataset, "values");
    if (axis == 0) RB_TRY(open_index(parent, ".", wanted));
    return axis == 0 && is_part ? open_index(above, ".", wanted) : RB_OK;
}

rb_status rb_loom_names(hid_t dataset, int axis, rb_names_wanted wanted) {
    /* As loompy's conventions call them, and as AnnData does. */
    static const char *const lists[2][3] = {
        {"/row_attrs/Gene", "/row_attrs/var_names", "/row_attrs/Accession"},
        {"/col_attrs/CellID", "/col_attrs/obs_names"}};
    RB_HDF5_HANDLE parent = rb_object_parent(dataset);
    bool is_of_cells = is_called(parent, "col_attrs");
    bool is_attribute = is_of_cells || is_called(parent, "row_attrs");
    if (is_attribute ? axis > 0 : !is_called(dataset, "matrix") && !is_called(parent, "layers"))
        return RB_OK;
    const char *const *paths = lists[is_of_cells || axis];
    for (int at = 0; at < RB_COUNT(lists[0]) && paths[at]; at++)
        RB_TRY(rb_hdf5_names_at(dataset, paths[at], wanted));
    return RB_OK;
}
