#include "io/hdf5_catalog.h"

#include "base/log.h"
#include "base/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { MOST_LISTED = 12 }; /* datasets named in one message */

static rb_status new_entry(rb_catalog *catalog, const char *path, const char *name,
                           rb_entry **entry) {
    if (catalog->count % 64 == 0) {
        rb_entry *grown = realloc(catalog->entries, (catalog->count + 64) * sizeof *grown);
        if (!grown) return rb_fail("out of memory while listing %s", path);
        catalog->entries = grown;
    }
    *entry = &catalog->entries[catalog->count];
    **entry = (rb_entry){.shape_text = "-", .type_text = "-", .layout_text = "-"};
    if (asprintf(&(*entry)->name, "%s%s", name[0] == '/' ? "" : "/", name) < 0)
        return rb_fail("out of memory while listing %s", path);
    catalog->count++;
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
    rb_catalog *catalog;
    const char *path;
    rb_status status;
} listing;

static rb_status add_link(listing *list, hid_t file, const char *name, const H5L_info_t *link) {
    RB_HDF5_HANDLE object = H5Oopen(file, name, H5P_DEFAULT);
    if (object < 0 && link->type == H5L_TYPE_HARD) return rb_hdf5_damaged(list->path);
    bool is_sparse = object >= 0 && H5Iget_type(object) == H5I_GROUP && rb_hdf5_is_sparse(object);
    if (object >= 0 && H5Iget_type(object) != H5I_DATASET && !is_sparse) return RB_OK;
    rb_entry *entry;
    RB_TRY(new_entry(list->catalog, list->path, name, &entry));
    if (object < 0) {
        refuse_link(file, name, link, entry);
    } else if (is_sparse) {
        snprintf(entry->type_text, sizeof entry->type_text, "sparse");
        rb_entry_refuse(
            entry,
            "it is a sparse matrix; store it dense, with toarray() in Python or full() in MATLAB");
    } else {
        RB_TRY(rb_hdf5_describe(object, list->path, entry));
    }
    entry->is_alias = link->type == H5L_TYPE_SOFT;
    return RB_OK;
}

static herr_t visit_link(hid_t file, const char *name, const H5L_info_t *link, void *data) {
    listing *list = data;
    list->status = add_link(list, file, name, link);
    return list->status != RB_OK; /* anything but 0 ends the visit */
}

static rb_status list_all(hid_t file, const char *path, rb_catalog *catalog) {
    listing list = {catalog, path, RB_OK};
    RB_HDF5_TRY(path, H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, visit_link, &list));
    return list.status;
}

/* Ends the current message with what the file holds. */
static rb_status fail_with_contents(const rb_catalog *catalog) {
    if (catalog->count == 0) return rb_fail("%s. It holds no datasets", rb_message());
    char contents[RB_MESSAGE_BYTES] = "";
    int listed = 0;
    for (int likeliest = true; likeliest >= false; likeliest--)
        for (int64_t i = 0; i < catalog->count && listed < MOST_LISTED; i++) {
            const rb_entry *entry = &catalog->entries[i];
            if ((entry->dimensions == 2 || entry->shape_text[0] == '-') != likeliest) continue;
            rb_append(contents, sizeof contents, "%s%s (%s%s%s)", listed++ ? ", " : "", entry->name,
                      entry->shape_text[0] == '-' ? "" : entry->shape_text,
                      entry->shape_text[0] == '-' ? "" : " ", entry->type_text);
        }
    if (catalog->count > MOST_LISTED)
        rb_append(contents, sizeof contents, " and %" PRId64 " more, which rowblock info lists",
                  catalog->count - MOST_LISTED);
    return rb_fail("%s. It holds %s", rb_message(), contents);
}

/* What MATLAB, JLD and PyTables keep for themselves. */
static bool is_internal(const rb_entry *entry) {
    static const char *const groups[] = {"/#refs#/", "/#subsystem#/", "/_refs/", "/_creator/",
                                         "/_i_"};
    for (int at = 0; at < RB_COUNT(groups); at++)
        if (strstr(entry->name, groups[at])) return true;
    return false;
}

static bool is_candidate(const rb_entry *entry, rb_find find) {
    if (!entry->is_numeric || entry->is_alias || is_internal(entry) || rb_entry_is_names(entry))
        return false;
    if (find == RB_FIND_MATRIX) return entry->dimensions == 2;
    return entry->shape.rows == 1 || entry->shape.cols == 1;
}

/* Of a file with no candidate: what its user most likely meant, or NULL. */
static const rb_entry *only_refused(const rb_catalog *catalog) {
    const rb_entry *found = NULL;
    for (const rb_entry *entry = catalog->entries; entry < catalog->entries + catalog->count;
         entry++) {
        if (!entry->refusal[0] || is_internal(entry) || rb_entry_is_names(entry)) continue;
        if (found) return NULL;
        found = entry;
    }
    return found;
}

static rb_status pick_only(rb_catalog *catalog, const char *path, rb_find find, char **name) {
    const char *kind = find == RB_FIND_MATRIX ? "2-D dataset" : "vector";
    rb_entry *found = NULL;
    int64_t candidates = 0, rivals = 0;
    for (rb_entry *entry = catalog->entries; entry < catalog->entries + catalog->count; entry++) {
        rivals += entry->refusal[0] && entry->dimensions != 1 && !is_internal(entry);
        if (!is_candidate(entry, find)) continue;
        found = entry;
        candidates++;
    }
    if (candidates == 1) {
        if (rivals) rb_note("taking %s:%s, the file's only numeric %s", path, found->name, kind);
        *name = found->name;
        found->name = NULL;
        return RB_OK;
    }
    const rb_entry *meant = candidates ? NULL : only_refused(catalog);
    if (meant)
        rb_set_message("%s has no numeric %s, and cannot use %s: %s", path, kind, meant->name,
                       meant->refusal);
    else
        rb_set_message("%s has %s numeric %s; name a dataset, as in %s:/NAME", path,
                       candidates ? "more than one" : "no", kind, path);
    return fail_with_contents(catalog);
}

rb_status rb_hdf5_find(hid_t file, const char *path, rb_find find, char **name) {
    rb_catalog catalog = {0};
    rb_status status = list_all(file, path, &catalog);
    if (status == RB_OK) status = pick_only(&catalog, path, find, name);
    rb_catalog_free(&catalog);
    return status;
}

static rb_status explain_missing(const rb_catalog *catalog, const char *path, const char *name) {
    rb_nearest nearest = {.typed = name + (name[0] == '/')};
    for (const rb_entry *entry = catalog->entries; entry < catalog->entries + catalog->count;
         entry++) {
        if (strcmp(entry->name + 1, nearest.typed) == 0 && entry->refusal[0])
            return rb_fail("cannot use %s:%s: %s", path, entry->name, entry->refusal);
        rb_nearest_offer(&nearest, entry->name + 1);
    }
    for (int64_t i = 0; i < catalog->count && !nearest.best; i++) /* its group was left out */
        if (strcasecmp(basename(catalog->entries[i].name), basename(name)) == 0)
            nearest.best = catalog->entries[i].name + 1;
    if (nearest.best)
        rb_set_message("%s has no dataset %s; the nearest name is /%s", path, name, nearest.best);
    else
        rb_set_message("%s has no dataset %s; name one that it has", path, name);
    return fail_with_contents(catalog);
}

rb_status rb_hdf5_open_dataset(hid_t file, const char *path, const char *name, hid_t *dataset) {
    *dataset = H5Dopen2(file, name, H5P_DEFAULT);
    if (*dataset >= 0) return RB_OK;
    rb_catalog catalog = {0};
    rb_status status = list_all(file, path, &catalog);
    if (status == RB_OK) status = explain_missing(&catalog, path, name);
    rb_catalog_free(&catalog);
    return status;
}

static rb_status read_catalog(const char *path, const char *name, rb_catalog *catalog) {
    RB_HDF5_HANDLE file = H5I_INVALID_HID;
    RB_TRY(rb_hdf5_open_file(path, &file));
    if (!name) return list_all(file, path, catalog);
    RB_HDF5_HANDLE dataset = H5I_INVALID_HID;
    RB_TRY(rb_hdf5_open_dataset(file, path, name, &dataset));
    rb_entry *entry;
    RB_TRY(new_entry(catalog, path, name, &entry));
    return rb_hdf5_describe(dataset, path, entry);
}

rb_status rb_catalog_read(const char *path, const char *dataset, rb_catalog *catalog) {
    *catalog = (rb_catalog){0};
    rb_hdf5_enter();
    rb_status status = read_catalog(path, dataset, catalog);
    rb_hdf5_leave();
    return status;
}
