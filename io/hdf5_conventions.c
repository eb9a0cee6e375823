/* How MATLAB, Julia, R, netCDF and sparse formats make a dataset mean something other than what it
 * stores. */
#include "io/hdf5_catalog.h"

#include "base/text.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static bool has(hid_t object, const char *attribute) {
    return H5Aexists(object, attribute) > 0;
}

/* The start of an attribute that is one string, and otherwise "". */
static rb_text text_of(hid_t object, const char *name) {
    rb_text text = {""};
    if (!has(object, name)) return text;
    RB_HDF5_HANDLE attribute = H5Aopen(object, name, H5P_DEFAULT);
    RB_HDF5_HANDLE type = H5Aget_type(attribute);
    RB_HDF5_HANDLE space = H5Aget_space(attribute);
    if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(space) != 1) return text;
    char *variable = NULL;
    if (H5Tis_variable_str(type) > 0) {
        if (H5Aread(attribute, type, &variable) >= 0 && variable) text = rb_text_of("%s", variable);
        H5free_memory(variable);
        return text;
    }
    RB_HDF5_HANDLE cut = H5Tcopy(type);
    if (H5Tset_size(cut, sizeof text.text - 1) < 0 || H5Tset_strpad(cut, H5T_STR_NULLPAD) < 0 ||
        H5Aread(attribute, cut, text.text) < 0)
        text.text[0] = '\0';
    return text;
}

/* Gives how many there were. An attribute that is not up to `room` numbers refuses the dataset. */
static int read_numbers(hid_t dataset, const char *name, double *numbers, int room,
                        rb_entry *entry) {
    if (!has(dataset, name)) return 0;
    RB_HDF5_HANDLE attribute = H5Aopen(dataset, name, H5P_DEFAULT);
    RB_HDF5_HANDLE space = H5Aget_space(attribute);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    if (count == 0) return 0;
    if (count > 0 && count <= room && H5Aread(attribute, H5T_NATIVE_DOUBLE, numbers) >= 0)
        return (int)count;
    rb_text text = text_of(dataset, name); /* older files spell their numbers out */
    char *end;
    double number = strtod(text.text, &end);
    if (room > 0 && text.text[0] && !*end) return *numbers = number, 1;
    rb_entry_refuse(entry, "its attribute %s is not a number; mend that, or store the plain values",
                    name);
    return 0;
}

static void read_fills(hid_t dataset, bool was_signed, rb_entry *entry) {
    rb_packing *packing = &entry->packing;
    double fills[RB_MOST_FILLS];
    int count = read_numbers(dataset, "_FillValue", fills, 1, entry);
    count += read_numbers(dataset, "missing_value", fills + count, RB_MOST_FILLS - count, entry);
    bool is_signed_whole = !rb_type_is_float(entry->type) && rb_type_is_signed(entry->type);
    if (is_signed_whole && count < RB_MOST_FILLS && has(dataset, "rhdf5-NA.OK")) /* R's NA */
        fills[count++] = -ldexp(1, 8 * (int)rb_type_size(entry->type) - 1);
    for (int at = 0; at < count; at++) {
        double fill = fills[at];
        if (entry->type == RB_F32) fill = (float)fill;
        if (entry->type == RB_F16) fill = rb_half_to_float(rb_half_of(fill));
        if (was_signed && fill < 0) fill += ldexp(1, 8 * (int)rb_type_size(entry->type));
        if (!isnan(fill)) packing->fills[packing->fill_count++] = fill;
    }
}

static void apply_netcdf(hid_t dataset, rb_entry *entry) {
    if (strstr(text_of(dataset, "NAME").text, "netCDF dimension but not a netCDF variable"))
        rb_entry_refuse(entry, "it is a netCDF dimension, with no values; name a variable");
    bool is_unsigned = !rb_type_is_float(entry->type) && rb_type_is_signed(entry->type) &&
                       strcasecmp(text_of(dataset, "_Unsigned").text, "true") == 0;
    entry->type += is_unsigned;
    rb_packing *packing = &entry->packing;
    *packing = (rb_packing){.stored_type = entry->type, .scale = 1};
    int factors = read_numbers(dataset, "scale_factor", &packing->scale, 1, entry) +
                  read_numbers(dataset, "add_offset", &packing->offset, 1, entry);
    read_fills(dataset, is_unsigned, entry);
    packing->is_used = factors > 0 || packing->fill_count > 0;
    if (packing->is_used)
        entry->type =
            factors || entry->type == RB_F64 || !rb_type_is_float(entry->type) ? RB_F64 : RB_F32;
    if (is_unsigned) rb_entry_explain(entry, "unsigned");
    if (factors) rb_entry_explain(entry, "times %.9g, plus %.9g", packing->scale, packing->offset);
    for (int at = 0; at < packing->fill_count; at++)
        rb_entry_explain(entry, "%.10g is NaN", packing->fills[at]);
}

static void turn(rb_entry *entry, const char *maker) {
    if (entry->dimensions != 2) return;
    entry->turned_by = maker;
    rb_entry_explain(entry, "%" PRId64 "x%" PRId64 ", as %s shows it", entry->shape.cols,
                     entry->shape.rows, maker);
}

static void apply_matlab(hid_t dataset, rb_entry *entry) {
    rb_text class = text_of(dataset, "MATLAB_class");
    if (!class.text[0]) return;
    if (strcmp(class.text, "char") == 0)
        rb_entry_refuse(entry, "it holds MATLAB text; store the values as numbers");
    if (has(dataset, "MATLAB_empty"))
        rb_entry_refuse(
            entry,
            "it is an empty MATLAB array, which holds its dimensions and no values; name another");
    if (!strstr(" double single logical int8 int16 int32 int64 uint8 uint16 uint32 uint64 ",
                rb_text_of(" %s ", class.text).text))
        rb_entry_refuse(entry, "it is a MATLAB %s; save a plain numeric matrix", class.text);
    turn(entry, "MATLAB");
}

/* JLD and JLD2 name themselves in the file's first line, ahead of HDF5's own header. */
static void apply_julia(hid_t dataset, rb_entry *entry) {
    char path[PATH_MAX], start[32] = "";
    FILE *file = H5Fget_name(dataset, path, sizeof path) < 0 ? NULL : fopen(path, "re");
    if (!file) return;
    if (fgets(start, sizeof start, file) && (strstr(start, "Julia data file") == start ||
                                             strstr(start, "HDF5-based Julia Data") == start))
        turn(entry, "Julia");
    fclose(file);
}

void rb_hdf5_apply_conventions(hid_t dataset, rb_entry *entry) {
    apply_matlab(dataset, entry);
    if (!entry->turned_by) apply_julia(dataset, entry);
    if (!entry->refusal[0]) apply_netcdf(dataset, entry);
}

bool rb_hdf5_is_sparse(hid_t group) {
    return has(group, "MATLAB_sparse") || (H5Lexists(group, "indptr", H5P_DEFAULT) > 0 &&
                                           H5Lexists(group, "indices", H5P_DEFAULT) > 0);
}
