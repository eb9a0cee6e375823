/* netCDF's conventions, as netCDF4-python applies them. Its attributes count in any HDF5 file, but
 * its default fills and unlimited dimensions only in one that netCDF wrote. */
#include "io/formats/hdf5/conventions.h"

#include "io/source.h"

#include <math.h>
#include <strings.h>

static bool is_bare_dimension(hid_t dataset) {
    return strstr(rb_attribute_text(dataset, "NAME").text,
                  "netCDF dimension but not a netCDF variable");
}

/* Each marker was added in some release of netCDF, so an old file may have only the last. */
static bool is_netcdf(hid_t dataset) {
    if (H5Aexists_by_name(dataset, "/", "_NCProperties", H5P_DEFAULT) > 0 ||
        H5Aexists_by_name(dataset, "/", "_nc3_strict", H5P_DEFAULT) > 0 ||
        rb_attribute_exists(dataset, "_Netcdf4Dimid"))
        return true;
    for (int axis = 0; axis < 2; axis++) {
        RB_HDF5_HANDLE scale = rb_dimension_scale(dataset, axis, 0);
        if (rb_attribute_exists(scale, "_Netcdf4Dimid") || is_bare_dimension(scale)) return true;
    }
    return false;
}

/* Gives how many there were. An attribute that is not up to `room` numbers refuses the dataset. */
static int read_numbers(hid_t dataset, const char *name, long double *numbers, int room,
                        rb_entry *entry) {
    int count = rb_attribute_numbers(dataset, name, numbers, room);
    if (count >= 0) return count;
    rb_entry_refuse(entry, "its attribute %s is not %s; mend that, or store the plain values", name,
                    room > 1 ? rb_text_of("a list of up to %d numbers", room).text : "a number");
    return 0;
}

/* An attribute has its variable's type, so _Unsigned changes it just as it changes the data. */
static long double as_read(long double value, const rb_entry *entry) {
    rb_type type = entry->packing.stored_type;
    if (type == RB_F32) return (float)value;
    if (type == RB_F16) return rb_half_to_float(rb_half_of((double)value));
    if (type == entry->file_type) return value;
    long double span = ldexpl(1, 8 * (int)rb_type_size(type));
    if (rb_type_is_signed(type)) return value >= span / 2 && value < span ? value - span : value;
    return value < 0 ? value + span : value;
}

static void apply_sign(hid_t dataset, rb_entry *entry) {
    if (rb_type_is_float(entry->type)) return;
    bool was_signed = rb_type_is_signed(entry->type);
    rb_text is_unsigned = rb_attribute_text(dataset, "_Unsigned");
    if (strcasecmp(is_unsigned.text, was_signed ? "true" : "false") != 0) return;
    entry->type = entry->packing.stored_type = was_signed ? entry->type + 1 : entry->type - 1;
    entry->is_revised |= !was_signed;
    rb_entry_explain(entry, was_signed ? "unsigned" : "signed");
}

static void apply_factors(hid_t dataset, rb_entry *entry) {
    long double scale = 1, offset = 0;
    int factors = read_numbers(dataset, "scale_factor", &scale, 1, entry) +
                  read_numbers(dataset, "add_offset", &offset, 1, entry);
    if (factors == 0) return;
    entry->packing.scale = (double)scale;
    entry->packing.offset = (double)offset;
    entry->packing.is_used = true;
    entry->type = RB_F64;
    rb_entry_explain(entry, "times %.9Lg, plus %.9Lg", scale, offset);
}

static void apply_fills(hid_t dataset, rb_entry *entry) {
    long double fills[RB_MOST_FILLS];
    int count = read_numbers(dataset, "_FillValue", fills, 1, entry);
    count += read_numbers(dataset, "missing_value", fills + count, RB_MOST_FILLS - 2, entry);
    for (int at = 0; at < count; at++)
        if (!isnan(fills[at])) rb_entry_declare_missing(entry, as_read(fills[at], entry));
}

/* netCDF's default fill value, which does not apply to one-byte types. */
static void apply_default_fill(hid_t dataset, rb_entry *entry) {
    static const long double fills[RB_TYPES] = {
        [RB_I16] = -INT16_MAX, [RB_U16] = UINT16_MAX,     [RB_I32] = -INT32_MAX,
        [RB_U32] = UINT32_MAX, [RB_I64] = -INT64_MAX + 1, [RB_U64] = UINT64_MAX - 1,
        [RB_F32] = 0x1.ep122,  [RB_F64] = 0x1.ep122};
    rb_type type = entry->file_type;
    if (fills[type] != 0 && !rb_attribute_exists(dataset, "_FillValue") && is_netcdf(dataset))
        rb_entry_imply_missing(entry, as_read(fills[type], entry), "netCDF's default fill");
}

/* Limits apply to stored values. Those that the variable's type cannot hold were meant for the
 * unpacked ones, and are passed over. */
static bool read_limits(hid_t dataset, const char *name, const rb_entry *entry, long double *limits,
                        int count) {
    long double found[2];
    if (rb_attribute_numbers(dataset, name, found, count) != count) return false;
    for (int at = 0; at < count; at++)
        if (!rb_store_checked(&(double){0}, entry->file_type, 0, found[at], true)) return false;
    for (int at = 0; at < count; at++) limits[at] = as_read(found[at], entry);
    return true;
}

static void apply_valid_range(hid_t dataset, rb_entry *entry) {
    long double range[2] = {-INFINITY, INFINITY};
    if (!read_limits(dataset, "valid_range", entry, range, 2)) {
        read_limits(dataset, "valid_min", entry, &range[0], 1);
        read_limits(dataset, "valid_max", entry, &range[1], 1);
    }
    if (range[0] > -INFINITY || range[1] < INFINITY)
        rb_entry_imply_range(entry, range[0], range[1]);
}

void rb_netcdf_apply(hid_t dataset, rb_entry *entry) {
    if (is_bare_dimension(dataset)) {
        rb_entry_refuse(entry, "it is a netCDF dimension, with no values; name a variable");
        entry->numbers = 0;
        entry->is_auxiliary = true;
        return;
    }
    apply_sign(dataset, entry);
    apply_factors(dataset, entry);
    apply_fills(dataset, entry);
    apply_default_fill(dataset, entry);
    apply_valid_range(dataset, entry);
}

/* 0 for an axis that has a limit. */
static int64_t unlimited_extent(hid_t dataset, int axis) {
    RB_HDF5_HANDLE space = H5Dget_space(dataset);
    hsize_t extents[H5S_MAX_RANK], limits[H5S_MAX_RANK];
    bool has_axis = axis >= 0 && axis < H5Sget_simple_extent_dims(space, extents, limits);
    return has_axis && limits[axis] == H5S_UNLIMITED ? (int64_t)extents[axis] : 0;
}

/* An unlimited dimension is as long as the longest of the variables that use it. */
static int64_t dimension_length(hid_t scale) {
    typedef struct {
        hobj_ref_t dataset;
        int axis;
    } use;
    int64_t length = unlimited_extent(scale, 0);
    if (!rb_attribute_exists(scale, "REFERENCE_LIST")) return length;
    RB_HDF5_HANDLE attribute = H5Aopen(scale, "REFERENCE_LIST", H5P_DEFAULT);
    RB_HDF5_HANDLE space = H5Aget_space(attribute);
    RB_HDF5_HANDLE type = H5Tcreate(H5T_COMPOUND, sizeof(use));
    hssize_t count = H5Sget_simple_extent_npoints(space);
    use *uses = calloc(rb_max(count, 1), sizeof *uses);
    if (!uses || H5Tinsert(type, "dataset", offsetof(use, dataset), H5T_STD_REF_OBJ) < 0 ||
        H5Tinsert(type, "dimension", offsetof(use, axis), H5T_NATIVE_INT) < 0 ||
        H5Aread(attribute, type, uses) < 0)
        length = -1;
    for (hssize_t at = 0; length >= 0 && at < count; at++) {
        RB_HDF5_HANDLE variable =
            H5Rdereference2(scale, H5P_DEFAULT, H5R_OBJECT, &uses[at].dataset);
        length = rb_max(length, unlimited_extent(variable, uses[at].axis));
    }
    free(uses);
    return length;
}

/* Negative if the file does not let us tell. */
static int64_t axis_length(hid_t dataset, int axis, rb_netcdf_lengths *known) {
    RB_HDF5_HANDLE attached = rb_dimension_scale(dataset, axis, 0);
    /* a coordinate is its own scale */
    hid_t scale = attached < 0 && axis == 0 ? dataset : attached;
    hobj_ref_t place;
    if (scale < 0 || H5Rcreate(&place, scale, ".", H5R_OBJECT, H5I_INVALID_HID) < 0) return 0;
    if (place != known->scales[axis]) known->lengths[axis] = dimension_length(scale);
    known->scales[axis] = place;
    return known->lengths[axis];
}

void rb_netcdf_pad(hid_t dataset, rb_netcdf_lengths *known, rb_entry *entry) {
    if (entry->refusal[0]) return;
    RB_HDF5_HANDLE space = H5Dget_space(dataset);
    hsize_t limits[2] = {0, 0};
    int64_t lengths[2] = {0, 0};
    (void)H5Sget_simple_extent_dims(space, NULL, limits);
    for (int axis = 0; axis < 2; axis++)
        if (limits[axis] == H5S_UNLIMITED && is_netcdf(dataset))
            lengths[axis] = axis_length(dataset, axis, known);
    rb_shape shape = {rb_max(entry->shape.rows, lengths[0]), rb_max(entry->shape.cols, lengths[1])};
    if (lengths[0] < 0 || lengths[1] < 0 || (double)shape.rows * (double)shape.cols > RB_MOST_CELLS)
        rb_entry_refuse(entry, "the length of its unlimited dimension cannot be read; copy or "
                               "write the file again");
    if (entry->refusal[0] || (shape.rows == entry->shape.rows && shape.cols == entry->shape.cols))
        return;
    entry->shape = shape;
    entry->is_revised = true;
    rb_entry_allow_nan(entry);
    rb_entry_explain(entry, "%" PRId64 "x%" PRId64 ", with NaN where it was not written",
                     shape.rows, shape.cols);
}
