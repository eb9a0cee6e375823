#include "io/formats/hdf5/listing.h"

#include "base/context.h"
#include "io/formats/hdf5/conventions.h"

#include <strings.h>

enum { MOST_LISTED = 12 }; /* datasets named in one message */

static rb_status new_entry(rb_context *ctx, rb_catalog *catalog, const char *path, const char *name,
                           rb_entry **entry) {
    char *full_name = rb_string_of("%s%s", name[0] == '/' ? "" : "/", name);
    rb_entry blank = {full_name, .shape_text = "-", .type_text = "-", .layout_text = "-"};
    if (!full_name || rb_list_add(ctx, catalog, blank) != RB_OK) {
        free(full_name);
        return rb_fail(ctx, "out of memory while listing %s", path);
    }
    *entry = &catalog->items[catalog->count - 1];
    return RB_OK;
}

static void refuse_link(hid_t file, const char *name, const H5L_info_t *link, rb_entry *entry) {
    char value[2 * PATH_MAX] = "";
    const char *target_file = "", *target = value;
    if (H5Lget_val(file, name, value, sizeof value - 1, H5P_DEFAULT) >= 0 &&
        link->type == H5L_TYPE_EXTERNAL)
        H5Lunpack_elink_val(value, rb_min((int64_t)link->u.val_size, sizeof value), NULL,
                            &target_file, &target);
    snprintf(entry->type_text, sizeof entry->type_text, "link");
    rb_entry_refuse(entry,
                    "it is a link to %.100s%s%.100s, which cannot be opened; put that in its place",
                    target_file, target_file[0] ? ":" : "", target);
}

typedef struct {
    rb_context *ctx;
    rb_catalog *catalog;
    const char *path;
    rb_status status;
    const char *sparse; /* the name of the last sparse matrix, whose members come next */
    rb_netcdf_lengths lengths;
    rb_strings bounds; /* the variables that hold the edges of a coordinate's cells */
} listing;

static bool is_inside(const char *name, const char *group) {
    return group && strncmp(name, group, strlen(group)) == 0 && name[strlen(group)] == '/';
}

static rb_status note_bounds(listing *list, hid_t dataset) {
    rb_text name = rb_attribute_text(dataset, "bounds");
    if (!name.text[0]) name = rb_attribute_text(dataset, "climatology");
    return name.text[0] ? rb_strings_add(list->ctx, &list->bounds, basename(name.text), INT64_MAX)
                        : RB_OK;
}

static rb_status add_link(listing *list, hid_t file, const char *name, const H5L_info_t *link) {
    rb_context *ctx = list->ctx;
    RB_HDF5_HANDLE object = H5Oopen(file, name, H5P_DEFAULT);
    if (object < 0 && link->type == H5L_TYPE_HARD) return rb_hdf5_damaged(ctx, list->path);
    double cells = 0;
    bool is_sparse =
        object >= 0 && H5Iget_type(object) == H5I_GROUP && rb_hdf5_is_sparse(object, &cells);
    if (object >= 0 && H5Iget_type(object) != H5I_DATASET && !is_sparse) return RB_OK;
    rb_entry *entry;
    RB_TRY(new_entry(ctx, list->catalog, list->path, name, &entry));
    if (object < 0) {
        refuse_link(file, name, link, entry);
    } else if (is_sparse) {
        list->sparse = entry->name;
        entry->numbers = cells;
        snprintf(entry->type_text, sizeof entry->type_text, "sparse");
        rb_entry_refuse(
            entry,
            "it is a sparse matrix; store it dense, with toarray() in Python or full() in MATLAB");
    } else {
        RB_TRY(rb_hdf5_describe(ctx, object, list->path, entry));
        RB_TRY(note_bounds(list, object));
        bool is_in_file = link->type == H5L_TYPE_HARD;
        rb_netcdf_pad(object, is_in_file ? &list->lengths : &(rb_netcdf_lengths){0}, entry);
    }
    entry->is_alias = link->type == H5L_TYPE_SOFT;
    entry->is_auxiliary |= is_inside(entry->name, list->sparse);
    return RB_OK;
}

static herr_t visit_link(hid_t file, const char *name, const H5L_info_t *link, void *data) {
    listing *list = data;
    list->status = add_link(list, file, name, link);
    return list->status != RB_OK; /* anything but 0 ends the visit */
}

static rb_status list_all(rb_context *ctx, hid_t file, const char *path, rb_catalog *catalog) {
    listing list = {ctx, catalog, path};
    if (H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, visit_link, &list) < 0)
        list.status = rb_hdf5_damaged(ctx, path);
    for (int64_t at = 0; at < list.bounds.count; at++)
        for (rb_entry *entry = catalog->items; entry < catalog->items + catalog->count; entry++)
            entry->is_auxiliary |= strcmp(basename(entry->name), list.bounds.items[at]) == 0;
    rb_strings_free(&list.bounds);
    return list.status;
}

/* Ends the current message with what the file holds. */
static rb_status fail_with_contents(rb_context *ctx, const rb_catalog *catalog) {
    if (catalog->count == 0) return rb_fail(ctx, "%s. It holds no datasets", rb_message(ctx).text);
    char contents[RB_MESSAGE_BYTES] = "";
    int listed = 0;
    for (int likeliest = true; likeliest >= false; likeliest--)
        for (int64_t i = 0; i < catalog->count && listed < MOST_LISTED; i++) {
            const rb_entry *entry = &catalog->items[i];
            bool is_array = entry->dimensions >= 2 || entry->shape_text[0] == '-';
            if ((is_array && !entry->is_auxiliary) != likeliest) continue;
            rb_append(contents, sizeof contents, "%s%s (%s%s%s)", listed++ ? ", " : "", entry->name,
                      entry->shape_text[0] == '-' ? "" : entry->shape_text,
                      entry->shape_text[0] == '-' ? "" : " ", entry->type_text);
        }
    if (catalog->count > MOST_LISTED)
        rb_append(contents, sizeof contents, " and %" PRId64 " more, which rowblock info lists",
                  catalog->count - MOST_LISTED);
    return rb_fail(ctx, "%s. It holds %s", rb_message(ctx).text, contents);
}

/* Whether the entry is the writing program's own bookkeeping, as of MATLAB, JLD or PyTables. */
static bool is_internal(const rb_entry *entry) {
    static const char *const groups[] = {"/#refs#/", "/#subsystem#/", "/_refs/", "/_creator/",
                                         "/_i_"};
    for (int at = 0; at < RB_COUNT(groups); at++)
        if (strstr(entry->name, groups[at])) return true;
    return entry->is_auxiliary;
}

static bool is_candidate(const rb_entry *entry, rb_find find) {
    if (!entry->is_numeric || entry->is_alias || is_internal(entry) || rb_entry_is_names(entry))
        return false;
    if (find == RB_FIND_MATRIX) return entry->dimensions == 2;
    return entry->shape.rows == 1 || entry->shape.cols == 1;
}

/* For a file with no candidate: its only refused dataset, probably the one meant, or NULL. */
static const rb_entry *only_refused(const rb_catalog *catalog) {
    const rb_entry *found = NULL;
    for (const rb_entry *entry = catalog->items; entry < catalog->items + catalog->count; entry++) {
        if (!entry->refusal[0] || is_internal(entry) || rb_entry_is_names(entry)) continue;
        if (found) return NULL;
        found = entry;
    }
    return found;
}

/* Counts the candidates, and sets `found` to the last. Coordinates are a last resort. */
static int64_t find_candidates(rb_catalog *catalog, rb_find find, rb_entry **found) {
    int64_t count = 0;
    for (int takes_scales = false; takes_scales <= true && count == 0; takes_scales++)
        for (rb_entry *entry = catalog->items; entry < catalog->items + catalog->count; entry++)
            if (is_candidate(entry, find) && entry->is_scale == takes_scales) {
                *found = entry;
                count++;
            }
    return count;
}

/* An array that cannot be an operand, but is more likely to be the file's data than `found` is. */
static const rb_entry *larger_rival(const rb_catalog *catalog, const rb_entry *found) {
    const rb_entry *largest = found;
    for (const rb_entry *entry = catalog->items; entry < catalog->items + catalog->count; entry++) {
        if (entry->is_numeric || is_internal(entry) || entry->numbers == 0) continue;
        /* An h5ad's layers are as large as its X. */
        if (entry->numbers > largest->numbers ||
            (entry->numbers == largest->numbers && strcmp(entry->name, "/X") == 0))
            largest = entry;
    }
    return largest == found ? NULL : largest;
}

static rb_status refuse_mixed_frame(rb_context *ctx, const char *path, const char *block) {
    return rb_fail(
        ctx,
        "%s:%.*s is a pandas frame whose columns have several types, which are stored "
        "apart; save its numbers as one type, as select_dtypes(\"number\").astype(float) does",
        path, (int)(strrchr(block, '/') - block), block);
}

static rb_status check_only(rb_context *ctx, const rb_catalog *catalog, const char *path,
                            const char *kind, const rb_entry *found) {
    const rb_entry *rival = larger_rival(catalog, found);
    if (rival) {
        rb_set_message(ctx,
                       "%s alone would mean %s, but its main array is %s, which cannot be used: "
                       "%s. To use another, name it, as in %s:%s",
                       path, found->name, rival->name, rival->refusal, path, found->name);
        return fail_with_contents(ctx, catalog);
    }
    bool has_others = false;
    for (const rb_entry *entry = catalog->items; entry < catalog->items + catalog->count; entry++)
        has_others |= entry->refusal[0] && entry->dimensions != 1 && !is_internal(entry);
    if (has_others)
        rb_note(ctx, "taking %s:%s, the file's only numeric %s", path, found->name, kind);
    return RB_OK;
}

rb_status rb_hdf5_find(rb_context *ctx, hid_t file, const char *path, rb_find find, char **name) {
    RB_SCOPED(rb_catalog_free) rb_catalog catalog = {0};
    RB_TRY(list_all(ctx, file, path, &catalog));
    rb_entry *found = NULL;
    if (find == RB_FIND_MATRIX_OR_VECTOR)
        find = only_refused(&catalog) || find_candidates(&catalog, RB_FIND_MATRIX, &found) ||
                       !find_candidates(&catalog, RB_FIND_VECTOR, &found)
                   ? RB_FIND_MATRIX
                   : RB_FIND_VECTOR;
    const char *kind = find == RB_FIND_MATRIX ? "2-D dataset" : "vector";
    int64_t candidates = find_candidates(&catalog, find, &found);
    if (found && found->is_part_of_frame) {
        (void)refuse_mixed_frame(ctx, path, found->name);
        return fail_with_contents(ctx, &catalog);
    }
    if (found && candidates == 1) {
        RB_TRY(check_only(ctx, &catalog, path, kind, found));
        *name = found->name;
        found->name = NULL;
        return RB_OK;
    }
    const rb_entry *meant = candidates ? NULL : only_refused(&catalog);
    if (meant)
        rb_set_message(ctx, "%s has no numeric %s, and cannot use %s: %s", path, kind, meant->name,
                       meant->refusal);
    else
        rb_set_message(ctx, "%s has %s numeric %s; name a dataset, as in %s:/NAME", path,
                       candidates ? "more than one" : "no", kind, path);
    return fail_with_contents(ctx, &catalog);
}

static rb_status explain_missing(rb_context *ctx, hid_t file, const char *path, const char *name) {
    RB_SCOPED(rb_catalog_free) rb_catalog catalog = {0};
    RB_TRY(list_all(ctx, file, path, &catalog));
    rb_nearest nearest = {.typed = name + (name[0] == '/')};
    for (const rb_entry *entry = catalog.items; entry < catalog.items + catalog.count; entry++) {
        if (strcmp(entry->name + 1, nearest.typed) == 0 && entry->refusal[0])
            return rb_fail(ctx, "cannot use %s:%s: %s", path, entry->name, entry->refusal);
        rb_nearest_consider(&nearest, entry->name + 1);
    }
    /* The user may have left out its group. */
    for (int64_t i = 0; i < catalog.count && !nearest.best; i++)
        if (strcasecmp(basename(catalog.items[i].name), basename(name)) == 0)
            nearest.best = catalog.items[i].name + 1;
    if (nearest.best)
        rb_set_message(ctx, "%s has no dataset %s; the nearest name is /%s", path, name,
                       nearest.best);
    else
        rb_set_message(ctx, "%s has no dataset %s; name one that it has", path, name);
    return fail_with_contents(ctx, &catalog);
}

rb_status rb_hdf5_open_entry(rb_context *ctx, hid_t file, const char *path, const char *name,
                             hid_t *dataset, rb_entry *entry) {
    RB_HDF5_HANDLE group = H5Gopen2(file, name, H5P_DEFAULT);
    const char *member = rb_hdf5_values_member(group);
    entry->name = rb_string_of("%s%s%s%s", name[0] == '/' ? "" : "/", name,
                               member && !rb_ends_with(name, "/") ? "/" : "", member ? member : "");
    if (!entry->name) return rb_fail(ctx, "out of memory while opening %s", path);
    if (member) name = entry->name;
    *dataset = H5Dopen2(file, name, H5P_DEFAULT);
    if (*dataset < 0) return explain_missing(ctx, file, path, name);
    RB_TRY(rb_hdf5_describe(ctx, *dataset, path, entry));
    rb_netcdf_pad(*dataset, &(rb_netcdf_lengths){0}, entry);
    return member && entry->is_part_of_frame ? refuse_mixed_frame(ctx, path, entry->name) : RB_OK;
}

rb_status rb_catalog_read(rb_context *ctx, const char *path, const char *name,
                          rb_catalog *catalog) {
    *catalog = (rb_catalog){0};
    RB_HDF5_LOCK;
    RB_HDF5_HANDLE file = H5I_INVALID_HID;
    RB_TRY(rb_hdf5_open_file(ctx, path, &file));
    if (!name) return list_all(ctx, file, path, catalog);
    if (rb_list_add(ctx, catalog, {0}) != RB_OK)
        return rb_fail(ctx, "out of memory while listing %s", path);
    RB_HDF5_HANDLE dataset = H5I_INVALID_HID;
    return rb_hdf5_open_entry(ctx, file, path, name, &dataset, catalog->items);
}
