#include "io/hdf5_catalog.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_LISTED = 12 }; /* datasets named in one message */

static rb_status add_entry(rb_catalog *catalog, hid_t dataset, const char *path, const char *name) {
    if (catalog->count % 64 == 0) {
        rb_entry *grown = realloc(catalog->entries, (catalog->count + 64) * sizeof *grown);
        if (!grown) return rb_fail("out of memory while listing %s", path);
        catalog->entries = grown;
    }
    rb_entry *entry = &catalog->entries[catalog->count];
    if (asprintf(&entry->name, "%s%s", name[0] == '/' ? "" : "/", name) < 0)
        return rb_fail("out of memory while listing %s", path);
    catalog->count++;
    return rb_hdf5_describe(dataset, path, entry);
}

typedef struct {
    rb_catalog *catalog;
    const char *path;
    rb_status status;
} listing;

static herr_t visit_link(hid_t file, const char *name, const H5L_info_t *link, void *data) {
    listing *list = data;
    if (link->type != H5L_TYPE_HARD) return 0; /* a second name, or another file's dataset */
    RB_HDF5_HANDLE object = H5Oopen(file, name, H5P_DEFAULT);
    if (object < 0)
        list->status = rb_hdf5_damaged(list->path);
    else if (H5Iget_type(object) == H5I_DATASET)
        list->status = add_entry(list->catalog, object, list->path, name);
    return list->status != RB_OK; /* anything but 0 ends the visit */
}

static rb_status list_all(hid_t file, const char *path, rb_catalog *catalog) {
    listing list = {catalog, path, RB_OK};
    RB_HDF5_TRY(path, H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, visit_link, &list));
    return list.status;
}

void rb_catalog_free(rb_catalog *catalog) {
    for (int64_t i = 0; i < catalog->count; i++) free(catalog->entries[i].name);
    free(catalog->entries);
    *catalog = (rb_catalog){0};
}

/* Ends the current message with what the file holds. */
static rb_status fail_with_contents(const rb_catalog *catalog) {
    if (catalog->count == 0) return rb_fail("%s. It holds no datasets", rb_message());
    char contents[RB_MESSAGE_BYTES] = "";
    for (int64_t i = 0; i < rb_min(catalog->count, MOST_LISTED); i++) {
        const rb_entry *entry = &catalog->entries[i];
        rb_append(contents, sizeof contents, "%s%s (%s %s)", i ? ", " : "", entry->name,
                  entry->shape_text, entry->type_text);
    }
    if (catalog->count > MOST_LISTED)
        rb_append(contents, sizeof contents, " and %" PRId64 " more, which rowblock info lists",
                  catalog->count - MOST_LISTED);
    return rb_fail("%s. It holds %s", rb_message(), contents);
}

static bool is_candidate(const rb_entry *entry, rb_find find) {
    if (entry->refusal) return false;
    if (find == RB_FIND_MATRIX) return entry->dimensions == 2;
    return entry->shape.rows == 1 || entry->shape.cols == 1;
}

static rb_status pick_only(rb_catalog *catalog, const char *path, rb_find find, char **name) {
    rb_entry *found = NULL;
    int64_t candidates = 0;
    for (int64_t i = 0; i < catalog->count; i++)
        if (is_candidate(&catalog->entries[i], find)) {
            found = &catalog->entries[i];
            candidates++;
        }
    if (candidates == 1) {
        *name = found->name;
        found->name = NULL;
        return RB_OK;
    }
    rb_set_message("%s has %s numeric %s; name a dataset, as in %s:/NAME", path,
                   candidates ? "more than one" : "no",
                   find == RB_FIND_MATRIX ? "2-D dataset" : "vector", path);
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
    for (int64_t i = 0; i < catalog->count; i++)
        rb_nearest_offer(&nearest, catalog->entries[i].name + 1);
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
    return add_entry(catalog, dataset, path, name);
}

rb_status rb_catalog_read(const char *path, const char *dataset, rb_catalog *catalog) {
    *catalog = (rb_catalog){0};
    rb_hdf5_enter();
    rb_status status = read_catalog(path, dataset, catalog);
    rb_hdf5_leave();
    return status;
}
