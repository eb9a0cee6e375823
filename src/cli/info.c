#include "cli/command.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "io/formats/hdf5/catalog.h"
#include "io/formats/hdf5/source.h"
#include "io/formats/recognise.h"
#include "io/operand.h"

#include <stdio.h>
#include <stdlib.h>

enum { CORNER_ROWS = 6, CORNER_COLS = 6 };

static const char *encoding;

static const rb_option options[] = {RB_ENCODING_OPTION(&encoding), {0}};

static void print_reading(const rb_entry *entry) {
    if (entry->is_part_of_frame) puts("  only some of the columns of a pandas frame");
    if (entry->reading[0]) printf("  read as %s: %s\n", rb_type_name(entry->type), entry->reading);
    if (entry->implied_text[0])
        printf("  %s, if it occurs, is a missing value\n", entry->implied_text);
}

static void print_catalog(const rb_catalog *catalog) {
    int width = (int)strlen("dataset");
    for (int64_t i = 0; i < catalog->count; i++)
        width = (int)rb_clamp((int64_t)strlen(catalog->entries[i].name), width, 60);
    printf("%-*s  %-15s  %-9s  %-22s  %s\n", width, "dataset", "shape", "type", "layout",
           "filters");
    for (int64_t i = 0; i < catalog->count; i++) {
        rb_entry *entry = &catalog->entries[i];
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

static void print_value(const void *values, rb_type type, int64_t at) {
    if (type == RB_I64)
        printf(" %12" PRId64, ((const int64_t *)values)[at]);
    else if (type == RB_U64)
        printf(" %12" PRIu64, ((const uint64_t *)values)[at]);
    else
        printf(rb_type_is_float(type) ? " %12.6g" : " %12.0f", rb_load_entry(values, type, at));
}

static rb_status print_corner(const rb_source *source) {
    rb_shape shape = rb_source_seen(source);
    rb_shape corner = {rb_min(shape.rows, CORNER_ROWS), rb_min(shape.cols, CORNER_COLS)};
    rb_operand seen = {(rb_source *)source, source->is_transposed};
    if (corner.rows == 0 || corner.cols == 0) return RB_OK;
    void *values, *scratch = NULL;
    rb_status status =
        rb_host_allocate(corner.rows * corner.cols * rb_type_size(source->type), &values);
    if (status == RB_OK) status = rb_host_allocate(source->scratch_bytes, &scratch);
    if (status == RB_OK)
        status =
            source->read(source, rb_operand_stored(seen, rb_block_of(corner)), values, scratch);
    if (status == RB_OK) putchar('\n');
    for (int64_t row = 0; row < corner.rows && status == RB_OK; row++) {
        for (int64_t col = 0; col < corner.cols; col++)
            print_value(values, source->type,
                        rb_view_at(rb_operand_view(seen, values, rb_block_of(corner)), row, col));
        puts(corner.cols < shape.cols ? " ..." : "");
    }
    if (status == RB_OK && corner.rows < shape.rows) printf(" %12s\n", "...");
    free(values);
    free(scratch);
    return status;
}

static rb_status show_only_matrix(const char *argument, rb_format format) {
    rb_source *source;
    RB_TRY(rb_source_open(argument, RB_FIND_MATRIX, encoding, &source));
    rb_shape shape = rb_source_seen(source);
    if (format == RB_BED)
        printf("PLINK genotypes: %s x %s, counting allele A1, with nan for a missing call\n",
               rb_count_text(shape.rows, "sample").text, rb_count_text(shape.cols, "variant").text);
    else
        printf("NumPy array: %" PRId64 "%s %s, in %s order\n", shape.rows,
               source->is_vector ? "" : rb_text_of("x%" PRId64, shape.cols).text,
               rb_type_name(source->type), source->is_transposed ? "Fortran" : "C");
    rb_status status = print_corner(source);
    rb_source_close(source);
    return status;
}

/* The one entry that is neither names nor another's helper, or NULL. */
static const rb_entry *only_entry(const rb_catalog *catalog) {
    const rb_entry *only = NULL;
    for (int64_t at = 0; at < catalog->count; at++) {
        const rb_entry *entry = &catalog->entries[at];
        if (rb_entry_is_names(entry) || (entry->is_auxiliary && catalog->count > 1)) continue;
        if (only) return NULL;
        only = entry;
    }
    return only;
}

static rb_status show(const char *argument) {
    rb_address address;
    RB_TRY(rb_address_parse(argument, &address));
    rb_format format;
    RB_TRY(rb_recognise(address.path, &format));
    if (format != RB_HDF5) return show_only_matrix(argument, format);
    rb_catalog catalog;
    rb_source *source = NULL;
    rb_status status = rb_catalog_read(address.path, address.dataset, &catalog);
    if (status == RB_OK) print_catalog(&catalog);
    const rb_entry *only = status == RB_OK ? only_entry(&catalog) : NULL;
    rb_log_at_most(RB_LOG_WARNINGS); /* the list has said how it is read */
    if (only && !only->refusal[0])
        status = rb_hdf5_source_open(address.path, only->name, RB_FIND_MATRIX, &source);
    if (source) status = print_corner(source);
    rb_source_close(source);
    rb_catalog_free(&catalog);
    return status;
}

static rb_status run(const rb_call *call) {
    return RB_ON_FIRST_RANK(call->world, show(call->operands[0]));
}

const rb_command rb_command_info = {
    .name = "info",
    .usage = "FILE[:DATASET]",
    .summary = "list a file's datasets",
    .details =
        "Shows each dataset's shape, type, layout and filters, and how it would be read or why it\n"
        "cannot be. For a single dataset, an .npy or a .bed it also shows a corner of the "
        "values.\n",
    .examples = "  rowblock info in.h5\n"
                "  rowblock info c.h5:/C\n",
    .least_operands = 1,
    .most_operands = 1,
    .options = {options},
    .run = run,
};
