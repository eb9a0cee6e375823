/* pandas' fixed format. A frame is a group with a block of columns for each of its types, and a
 * series is a group with one vector. Their indexes lie beside the values. */
#include "base/memory.h"
#include "io/formats/hdf5/conventions.h"
#include "io/formats/hdf5/names.h"

#include <time.h>

enum { MOST_LEVELS = 16 };

static bool holds_values(hid_t dataset) {
    return rb_ends_with(rb_object_name(dataset).text, "values");
}

static void apply_table(hid_t dataset, rb_entry *entry) {
    if (!rb_attribute_exists(dataset, "NROWS")) return;
    entry->refusal[0] = '\0';
    rb_entry_refuse(entry, "it is in pandas' table format, which has a compound type; save it with "
                           "format=\"fixed\"");
    RB_HDF5_HANDLE type = H5Dget_type(dataset);
    entry->numbers *= (double)H5Tget_size(type) / sizeof(double);
}

void rb_pandas_apply(hid_t dataset, hid_t parent, rb_entry *entry) {
    rb_text kind = rb_attribute_text(parent, "pandas_type");
    if (rb_ends_with(kind.text, "_table")) apply_table(dataset, entry);
    if (strcmp(kind.text, "frame") != 0 && strcmp(kind.text, "series") != 0) return;
    if (!holds_values(dataset)) {
        entry->is_auxiliary = true;
        return;
    }
    if (rb_attribute_exists(dataset, "shape")) rb_entry_refuse_empty(entry, "pandas array");
    entry->is_part_of_frame = rb_attribute_number(parent, "nblocks", 1) > 1;
    if (entry->dimensions == 2 && !entry->refusal[0] &&
        rb_attribute_number(dataset, "transposed", 0) == 0) {
        rb_entry_transpose(entry, "pandas");
        entry->is_revised = true;
    }
    if (entry->type == RB_I64 && strstr(rb_attribute_text(dataset, "value_type").text, "time"))
        rb_entry_imply_missing(entry, INT64_MIN, "pandas' NaT");
}

/* Names that are put together from others: times from their ticks, or the entries of a MultiIndex
 * from each level's codes. */
typedef struct {
    rb_names names;
    int64_t ticks_per_second;
    int level_count;
    rb_names *numbers[MOST_LEVELS]; /* the ticks, or each level's codes */
    rb_strings levels[MOST_LEVELS];
    char name[RB_MOST_NAME_BYTES + 1];
} composed_names;

static rb_status get_number(rb_names *numbers, int64_t index, int64_t *number) {
    const char *digits;
    RB_TRY(numbers->get(numbers, index, &digits));
    *number = strtoll(digits, NULL, 10);
    return RB_OK;
}

static rb_status get_time(rb_names *names, int64_t index, const char **name) {
    composed_names *self = (composed_names *)names;
    int64_t ticks, rate = self->ticks_per_second;
    RB_TRY(get_number(self->numbers[0], index, &ticks));
    int64_t fraction = (ticks % rate + rate) % rate;
    time_t seconds = ticks / rate - (ticks % rate < 0);
    struct tm parts;
    *name = "NaT";
    if (ticks == INT64_MIN || !gmtime_r(&seconds, &parts)) return RB_OK;
    strftime(self->name, sizeof self->name, fraction || seconds % 86400 ? "%F %T" : "%F", &parts);
    if (fraction)
        rb_append(self->name, sizeof self->name, ".%09" PRId64, fraction * (1000000000 / rate));
    *name = self->name;
    return RB_OK;
}

static rb_status get_levels(rb_names *names, int64_t index, const char **name) {
    composed_names *self = (composed_names *)names;
    self->name[0] = '\0';
    for (int level = 0; level < self->level_count; level++) {
        int64_t code;
        RB_TRY(get_number(self->numbers[level], index, &code));
        bool is_known = code >= 0 && code < self->levels[level].count;
        rb_append(self->name, sizeof self->name, "%s%s", level ? "/" : "",
                  is_known ? self->levels[level].items[code] : "");
    }
    *name = self->name;
    return RB_OK;
}

static void close_composed(rb_names *names) {
    composed_names *self = (composed_names *)names;
    for (int level = 0; level < MOST_LEVELS; level++) {
        rb_names_close(self->numbers[level]);
        rb_strings_free(&self->levels[level]);
    }
    free(self);
}

static rb_status open_times(hid_t index, const char *kind, rb_names_wanted wanted) {
    composed_names *self;
    RB_TRY(rb_allocate(wanted.ctx, &self, 1));
    self->names = (rb_names){wanted.ctx, wanted.count, get_time, close_composed};
    self->ticks_per_second = strstr(kind, "[s")    ? 1
                             : strstr(kind, "[ms") ? 1000
                             : strstr(kind, "[us") ? 1000000
                                                   : 1000000000;
    rb_status status = rb_hdf5_names_in(
        index, (rb_names_wanted){wanted.ctx, wanted.label, wanted.count, self->numbers});
    if (self->numbers[0])
        *wanted.names = &self->names;
    else
        close_composed(&self->names);
    return status;
}

/* Periods, dates and durations are stored as integers too, but those make useless names. */
static rb_status open_plain_index(hid_t group, const char *key, rb_names_wanted wanted) {
    RB_HDF5_HANDLE index = H5Dopen2(group, key, H5P_DEFAULT);
    rb_text kind = rb_attribute_text(index, "kind");
    if (strncmp(kind.text, "datetime64", 10) == 0) return open_times(index, kind.text, wanted);
    bool is_plain = strcmp(kind.text, "string") == 0 ||
                    (strcmp(kind.text, "integer") == 0 &&
                     strcmp(rb_attribute_text(index, "index_class").text, "period") != 0);
    return is_plain ? rb_hdf5_names_in(index, wanted) : RB_OK;
}

/* Leaves the level without codes if its values are not names. */
static rb_status open_level(composed_names *self, hid_t group, const char *key, int level,
                            const char *label) {
    rb_text values_key = rb_text_of("%s_level%d", key, level);
    int64_t count = rb_member_length(group, values_key.text);
    rb_names *values = NULL;
    RB_TRY(open_plain_index(group, values_key.text,
                            (rb_names_wanted){self->names.ctx, label, count, &values}));
    if (!values) return RB_OK;
    rb_status status = rb_names_copy(values, (rb_span){0, count}, &self->levels[level]);
    rb_names_close(values);
    RB_TRY(status);
    return rb_hdf5_names_at(
        group, rb_text_of("%s_label%d", key, level).text,
        (rb_names_wanted){self->names.ctx, label, self->names.count, &self->numbers[level]});
}

static rb_status open_index(hid_t group, const char *key, rb_names_wanted wanted) {
    double levels = rb_attribute_number(group, rb_text_of("%s_nlevels", key).text, 0);
    if (!(levels >= 1 && levels <= MOST_LEVELS)) return open_plain_index(group, key, wanted);
    composed_names *self;
    RB_TRY(rb_allocate(wanted.ctx, &self, 1));
    self->names = (rb_names){wanted.ctx, wanted.count, get_levels, close_composed};
    self->level_count = (int)levels;
    for (int level = 0; level < self->level_count; level++) {
        rb_status status = open_level(self, group, key, level, wanted.label);
        if (status == RB_OK && self->numbers[level]) continue;
        close_composed(&self->names);
        return status;
    }
    *wanted.names = &self->names;
    return RB_OK;
}

rb_status rb_pandas_names(hid_t dataset, int axis, rb_names_wanted wanted) {
    if (*wanted.names || !holds_values(dataset)) return RB_OK;
    RB_HDF5_HANDLE group = rb_object_parent(dataset);
    rb_text kind = rb_attribute_text(group, "pandas_type"), name = rb_object_name(dataset);
    if (strcmp(kind.text, "series") == 0) return open_index(group, "index", wanted);
    if (strcmp(kind.text, "frame") != 0) return RB_OK;
    rb_text items = rb_text_of("%.*s_items", (int)strcspn(name.text, "_"), name.text);
    return open_index(group, axis ? items.text : "axis1", wanted);
}
