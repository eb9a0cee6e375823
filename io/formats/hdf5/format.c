/* HDF5 as an input format. */
#include "io/format.h"

#include "base/text.h"
#include "io/formats/hdf5/catalog.h"
#include "io/formats/hdf5/result_file.h"
#include "io/formats/hdf5/source.h"

#include <unistd.h>

#define SIGNATURE "\x89HDF\r\n\x1a\n"

/* A user block may come before the signature, of 512 bytes times a power of two. */
static bool recognises(const rb_file_start *start) {
    if (rb_file_begins(start, SIGNATURE)) return true;
    char bytes[sizeof SIGNATURE - 1];
    for (int64_t at = 512; pread(start->descriptor, bytes, sizeof bytes, at) == sizeof bytes;
         at *= 2)
        if (memcmp(bytes, SIGNATURE, sizeof bytes) == 0) return true;
    return false;
}

static rb_status open_hdf5(const rb_open_request *request, rb_source **source) {
    rb_source *opened;
    RB_TRY(
        rb_hdf5_source_open(request->ctx, request->path, request->dataset, request->find, &opened));
    return rb_source_hand_over(rb_drop_names_of_other_axes(opened), opened, source);
}

static void print_reading(const rb_entry *entry) {
    if (entry->is_part_of_frame) puts("  only some of the columns of a pandas frame");
    if (entry->reading[0]) printf("  read as %s: %s\n", rb_type_name(entry->type), entry->reading);
    if (entry->implied_text[0])
        printf("  %s, if it occurs, is a missing value\n", entry->implied_text);
}

static void print_catalog(const rb_catalog *catalog) {
    int width = (int)strlen("dataset");
    for (int64_t i = 0; i < catalog->count; i++)
        width = (int)rb_clamp((int64_t)strlen(catalog->items[i].name), width, 60);
    printf("%-*s  %-15s  %-9s  %-22s  %s\n", width, "dataset", "shape", "type", "layout",
           "filters");
    for (int64_t i = 0; i < catalog->count; i++) {
        rb_entry *entry = &catalog->items[i];
        rb_make_printable(entry->name);
        rb_make_printable(entry->filters_text);
        rb_make_printable(entry->refusal);
        printf("%-*s  %-15s  %-9s  %-22s  %s\n", width, entry->name, entry->shape_text,
               entry->type_text, entry->layout_text,
               entry->filters_text[0] ? entry->filters_text : "none");
        if (rb_entry_is_names(entry))
            printf("  names, for a matrix beside it whose size fits\n");
        else if (entry->refusal[0])
            printf("  not an operand: %s\n", entry->refusal);
        else
            print_reading(entry);
    }
}

/* The one entry that is neither names nor another's helper, or NULL. */
static const rb_entry *only_entry(const rb_catalog *catalog) {
    const rb_entry *only = NULL;
    for (int64_t at = 0; at < catalog->count; at++) {
        const rb_entry *entry = &catalog->items[at];
        if (rb_entry_is_names(entry) || (entry->is_auxiliary && catalog->count > 1)) continue;
        if (only) return NULL;
        only = entry;
    }
    return only;
}

static rb_status list_datasets(rb_context *ctx, const rb_address *address, rb_source **source) {
    RB_SCOPED(rb_catalog_free) rb_catalog catalog = {0};
    RB_TRY(rb_catalog_read(ctx, address->path, address->dataset, &catalog));
    print_catalog(&catalog);
    const rb_entry *only = only_entry(&catalog);
    if (!only || only->refusal[0]) return RB_OK;
    return rb_hdf5_source_open(ctx, address->path, only->name, RB_FIND_MATRIX, source);
}

const rb_format rb_format_hdf5 = {"an HDF5 file", recognises, open_hdf5,
                                  .list_datasets = list_datasets};
