#include "io/formats/hdf5/catalog.h"

#include "base/text.h"
#include "io/names.h"

#include <stdlib.h>

void rb_entry_refuse(rb_entry *entry, const char *format, ...) {
    if (entry->refusal[0]) return;
    RB_FORMAT_INTO(entry->refusal, sizeof entry->refusal, format);
}

void rb_entry_explain(rb_entry *entry, const char *format, ...) {
    char text[sizeof entry->reading];
    RB_FORMAT_INTO(text, sizeof text, format);
    rb_append(entry->reading, sizeof entry->reading, "%s%s", entry->reading[0] ? "; " : "", text);
}

void rb_entry_refuse_empty(rb_entry *entry, const char *what) {
    rb_entry_refuse(
        entry, "it is an empty %s, which holds its dimensions and no values; name another", what);
    entry->numbers = 0;
}

void rb_entry_transpose(rb_entry *entry, const char *maker) {
    if (entry->dimensions != 2) return;
    entry->transposed_by = maker;
    rb_entry_explain(entry, "%" PRId64 "x%" PRId64 ", as %s shows it", entry->shape.cols,
                     entry->shape.rows, maker);
}

void rb_entry_allow_nan(rb_entry *entry) {
    entry->packing.is_used = true;
    entry->type = entry->type == RB_F16 || entry->type == RB_F32 ? RB_F32 : RB_F64;
}

static void add_fill(rb_missing_values *missing, long double fill) {
    if (missing->fill_count < RB_MOST_FILLS) missing->fills[missing->fill_count++] = fill;
}

static rb_text stored_text(const rb_entry *entry, long double value) {
    return rb_text_of(rb_type_is_float(entry->file_type) ? "%.7Lg" : "%.20Lg", value);
}

void rb_entry_declare_missing(rb_entry *entry, long double fill) {
    add_fill(&entry->packing.declared, fill);
    rb_entry_allow_nan(entry);
    rb_entry_explain(entry, "%s is NaN", stored_text(entry, fill).text);
}

void rb_entry_imply_missing(rb_entry *entry, long double fill, const char *meaning) {
    add_fill(&entry->packing.implied, fill);
    rb_append(entry->implied_text, sizeof entry->implied_text, "%s%s (%s)",
              entry->implied_text[0] ? " or " : "", stored_text(entry, fill).text, meaning);
}

void rb_entry_imply_range(rb_entry *entry, long double least, long double most) {
    rb_missing_values *missing = &entry->packing.implied;
    missing->has_range = true;
    missing->least = least;
    missing->most = most;
    rb_append(entry->implied_text, sizeof entry->implied_text, "%sa value outside [%s, %s]",
              entry->implied_text[0] ? " or " : "", stored_text(entry, least).text,
              stored_text(entry, most).text);
}

bool rb_entry_is_names(const rb_entry *entry) {
    for (rb_name_list list = 0; list < RB_NAME_LISTS; list++)
        if (strcmp(basename(entry->name), rb_name_dataset(list)) == 0)
            return entry->shape.cols == 1;
    return false;
}

void rb_catalog_free(rb_catalog *catalog) {
    for (int64_t i = 0; i < catalog->count; i++) free(catalog->items[i].name);
    rb_list_free(catalog);
}

const rb_entry *rb_catalog_find(const rb_catalog *catalog, const char *name) {
    for (int64_t at = 0; at < catalog->count; at++)
        if (strcmp(catalog->items[at].name, name) == 0) return &catalog->items[at];
    return NULL;
}
