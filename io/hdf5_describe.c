/* One dataset's shape, type and layout, and whether it can be an operand. */
#include "io/hdf5_catalog.h"

#include "base/text.h"

#include <limits.h>
#include <stdio.h>

/* Far past any real matrix, and small enough that sizes in bytes cannot overflow. */
#define MOST_CELLS 0x1p56

static void refuse(rb_entry *entry, const char *refusal) {
    if (!entry->refusal) entry->refusal = refusal;
}

static void append_extents(char *text, size_t capacity, int dimensions, const hsize_t *extents) {
    for (int i = 0; i < dimensions; i++)
        rb_append(text, capacity, "%s%llu", i ? "x" : "", (unsigned long long)extents[i]);
}

static rb_status describe_shape(hid_t dataset, const char *label, rb_entry *entry) {
    RB_HDF5_HANDLE space = H5Dget_space(dataset);
    RB_HDF5_TRY(label, space);
    hsize_t extents[H5S_MAX_RANK] = {1, 1};
    RB_HDF5_TRY(label, entry->dimensions = H5Sget_simple_extent_dims(space, extents, NULL));
    append_extents(entry->shape_text, sizeof entry->shape_text, entry->dimensions, extents);
    if (entry->dimensions == 0) {
        snprintf(entry->shape_text, sizeof entry->shape_text, "scalar");
        refuse(entry, "it is a scalar; store it with one or two dimensions");
    }
    if (entry->dimensions > 2) refuse(entry, "it is 3-D or more; reshape it to two dimensions");
    if (((double)extents[0] + 1) * ((double)extents[1] + 1) > MOST_CELLS)
        refuse(entry, "it has more than 2^56 entries; split it");
    else
        entry->shape = (rb_shape){(int64_t)extents[0], (int64_t)extents[1]};
    return RB_OK;
}

static rb_status classify_integer(hid_t type, const char *label, rb_entry *entry) {
    size_t bytes = H5Tget_size(type);
    H5T_sign_t sign = H5Tget_sign(type);
    RB_HDF5_TRY(label, sign);
    if (bytes > 8) refuse(entry, "its integers are wider than 64 bits; store it as float64");
    int widths_up = (bytes > 1) + (bytes > 2) + (bytes > 4);
    entry->type = (rb_type)(RB_I8 + 2 * widths_up + (sign == H5T_SGN_NONE));
    return RB_OK;
}

static rb_status classify_float(hid_t type, const char *label, rb_entry *entry) {
    size_t sign_at, exponent_at, exponent_bits, mantissa_at, mantissa_bits;
    RB_HDF5_TRY(label, H5Tget_fields(type, &sign_at, &exponent_at, &exponent_bits, &mantissa_at,
                                     &mantissa_bits));
    if (H5Tget_size(type) > 8)
        refuse(entry, "its floats are wider than 64 bits; store it as float64");
    entry->type = RB_F64;
    if (exponent_bits <= 8 && mantissa_bits <= 23) entry->type = RB_F32;
    if (exponent_bits == 5 && mantissa_bits == 10) entry->type = RB_F16;
    return RB_OK;
}

static const char *name_other_class(H5T_class_t class, rb_entry *entry) {
    switch (class) {
    case H5T_STRING: refuse(entry, "it holds text; store the values as numbers"); return "text";
    case H5T_COMPOUND:
        refuse(entry, "it has a compound type, such as complex numbers or a table; store each "
                      "part as a dataset of real numbers");
        return "compound";
    case H5T_REFERENCE:
        refuse(entry, "it holds references; name the dataset that they point to");
        return "reference";
    default:
        refuse(entry, "its type is neither integer nor float; store it as one of those");
        return "other";
    }
}

static rb_status describe_type(hid_t dataset, const char *label, rb_entry *entry) {
    RB_HDF5_HANDLE type = H5Dget_type(dataset);
    RB_HDF5_TRY(label, type);
    H5T_class_t class = H5Tget_class(type);
    RB_HDF5_TRY(label, class);
    if (class == H5T_INTEGER) RB_TRY(classify_integer(type, label, entry));
    if (class == H5T_FLOAT) RB_TRY(classify_float(type, label, entry));

    size_t bytes = H5Tget_size(type);
    if (class != H5T_INTEGER && class != H5T_FLOAT)
        rb_append(entry->type_text, sizeof entry->type_text, "%s", name_other_class(class, entry));
    else if (bytes > 8)
        rb_append(entry->type_text, sizeof entry->type_text, "%zu-bit", 8 * bytes);
    else
        rb_append(entry->type_text, sizeof entry->type_text, "%s", rb_type_name(entry->type));
    return RB_OK;
}

static rb_status describe_filters(hid_t creation, const char *label, rb_entry *entry) {
    int filters = H5Pget_nfilters(creation);
    RB_HDF5_TRY(label, filters);
    for (int i = 0; i < filters; i++) {
        char name[32] = "";
        H5Z_filter_t filter =
            H5Pget_filter2(creation, i, NULL, NULL, NULL, sizeof name, name, NULL);
        RB_HDF5_TRY(label, filter);
        rb_append(entry->filters_text, sizeof entry->filters_text, "%s%s", i ? ", " : "",
                  name[0] ? name : rb_text_of("filter %d", filter).text);
        if (H5Zfilter_avail(filter) <= 0)
            refuse(entry, "this HDF5 library lacks one of its filters; point HDF5_PLUGIN_PATH at "
                          "that filter's plugin, or store it with gzip");
    }
    return RB_OK;
}

static rb_status describe_layout(hid_t dataset, const char *label, rb_entry *entry) {
    static const char *const layouts[] = {"compact", "contiguous", "chunks of ", "virtual"};
    RB_HDF5_HANDLE creation = H5Dget_create_plist(dataset);
    RB_HDF5_TRY(label, creation);
    H5D_layout_t layout = H5Pget_layout(creation);
    int external_files = H5Pget_external_count(creation);
    if (layout < 0 || layout >= RB_COUNT(layouts) || external_files < 0)
        return rb_hdf5_damaged(label);
    rb_append(entry->layout_text, sizeof entry->layout_text, "%s",
              external_files ? "external" : layouts[layout]);
    if (layout == H5D_CHUNKED) {
        hsize_t extents[H5S_MAX_RANK];
        int dimensions = H5Pget_chunk(creation, H5S_MAX_RANK, extents);
        RB_HDF5_TRY(label, dimensions);
        append_extents(entry->layout_text, sizeof entry->layout_text, dimensions, extents);
    }
    return describe_filters(creation, label, entry);
}

/* With these attributes the stored numbers are not the matrix that its maker sees. */
static rb_status refuse_conventions(hid_t dataset, const char *label, rb_entry *entry) {
    static const char packed[] = "its values are packed or masked (netCDF); store the plain values";
    static const struct {
        const char *attribute, *refusal;
    } conventions[] = {
        {"scale_factor", packed},
        {"add_offset", packed},
        {"_Unsigned", packed},
        {"_FillValue", packed},
        {"missing_value", packed},
        {"MATLAB_class", "it is a MATLAB variable, stored transposed; write it with h5write"},
    };
    for (int i = 0; i < RB_COUNT(conventions); i++) {
        htri_t present = H5Aexists(dataset, conventions[i].attribute);
        RB_HDF5_TRY(label, present);
        if (present) refuse(entry, conventions[i].refusal);
    }
    return RB_OK;
}

/* JLD and JLD2 name themselves in the file's first line, ahead of HDF5's own header. */
static rb_status refuse_julia(hid_t dataset, const char *label, rb_entry *entry) {
    char path[PATH_MAX], start[32] = "";
    RB_HDF5_TRY(label, H5Fget_name(dataset, path, sizeof path));
    FILE *file = fopen(path, "re");
    if (!file) return RB_OK;
    if (fgets(start, sizeof start, file) && strstr(start, "Julia"))
        refuse(entry, "it is a Julia array, stored transposed; write it with HDF5.jl");
    fclose(file);
    return RB_OK;
}

rb_status rb_hdf5_describe(hid_t dataset, const char *label, rb_entry *entry) {
    *entry = (rb_entry){.name = entry->name};
    RB_TRY(describe_type(dataset, label, entry));
    RB_TRY(describe_shape(dataset, label, entry));
    RB_TRY(describe_layout(dataset, label, entry));
    RB_TRY(refuse_julia(dataset, label, entry));
    return refuse_conventions(dataset, label, entry);
}
