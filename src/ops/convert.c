#include "ops/convert.h"

#include "base/log.h"
#include "base/text.h"
#include "io/bands.h"
#include "io/export/picture/heat_map.h"
#include "io/export/text.h"
#include "io/file.h"
#include "io/formats/hdf5/result_file.h"
#include "io/formats/npy.h"
#include "io/formats/table.h"
#include "io/raw_source.h"
#include "io/text/table.h"

#include <stdlib.h>

static rb_status refuse_replacing(const rb_output *output, const char *input) {
    return rb_fail("writing %s would replace the input %s; choose another name", output->path,
                   input);
}

static rb_status check_paths(const rb_source *source, const rb_output *output) {
    bool collides =
        rb_source_uses(source, output->path) || rb_source_uses(source, output->partial_path);
    return collides ? refuse_replacing(output, source->path) : RB_OK;
}

typedef struct {
    const rb_source *source;
    rb_output *output;
    rb_dataset dataset;
} copying;

static rb_status convert(const copying *self, rb_block place, rb_view values, void *into) {
    for (int64_t at = 0; at < rb_cells(place); at++) {
        long double value = rb_load_exactly(values.data, values.type, at);
        if (!rb_store_checked(into, self->dataset.type, at, value, !rb_type_is_float(values.type)))
            return rb_fail("%s holds %.20Lg in row %" PRId64 ", column %" PRId64
                           ", which %s cannot hold; choose another --dtype",
                           self->source->name, value, place.rows.first + at / values.cols,
                           place.cols.first + at % values.cols, rb_type_name(self->dataset.type));
    }
    return RB_OK;
}

static rb_status copy_band(void *context, rb_block place, rb_view values) {
    const copying *self = context;
    if (values.type == self->dataset.type)
        return rb_output_write(self->output, &self->dataset, place, values.data);
    void *converted = malloc(rb_cells(place) * rb_type_size(self->dataset.type));
    rb_status status =
        converted ? convert(self, place, values, converted) : rb_fail("out of host memory");
    if (status == RB_OK) status = rb_output_write(self->output, &self->dataset, place, converted);
    free(converted);
    return status;
}

static rb_status commit(rb_output *output, const char *dataset, const rb_source *source,
                        rb_type type) {
    RB_TRY(rb_output_commit(output));
    rb_note("wrote %s%s%s (%" PRId64 " x %" PRId64 " %s)", output->path,
            !*dataset         ? ""
            : *dataset == '/' ? ":"
                              : ":/",
            dataset, rb_source_seen(source).rows, rb_source_seen(source).cols, rb_type_name(type));
    return RB_OK;
}

static bool describes_text(const rb_dialect *dialect) {
    return dialect->separator || dialect->mark || dialect->header || dialect->names ||
           dialect->skip || dialect->missing || dialect->empty_rows || dialect->totals;
}

static rb_status open_import(const rb_import_options *options, rb_output *output,
                             rb_source **source) {
    const rb_dialect *dialect = &options->dialect;
    rb_address address;
    const rb_format *format = NULL;
    RB_TRY(rb_address_parse(options->operand, &address));
    if (!options->is_raw) RB_TRY(rb_recognise(address.path, dialect->encoding, &format));
    if (format != &rb_format_text &&
        (describes_text(dialect) || (dialect->cols && !options->is_raw)))
        return rb_fail_usage(
            "%s is not read as text, so options that describe a table do not apply; leave them out",
            address.path);
    if (options->is_raw)
        return rb_raw_source_open(options->operand, options->type, dialect->cols, source);
    if (format != &rb_format_text)
        return rb_source_open(options->operand, RB_FIND_MATRIX, dialect->encoding, source);
    if (rb_same_file(address.path, output->path) ||
        rb_same_file(address.path, output->partial_path))
        return refuse_replacing(output, address.path);
    RB_TRY(rb_output_claim(output)); /* before the long part */
    return rb_table_read(options->operand, *dialect,
                         options->type == RB_TYPES ? RB_F64 : options->type, output->path, source);
}

static rb_status write_import(const rb_import_options *options, const rb_source *source,
                              rb_output *output) {
    rb_type own = source->read_packed ? RB_F32 : source->type; /* few programs read halves */
    copying self = {source,
                    output,
                    {options->name, rb_source_seen(source),
                     options->type == RB_TYPES ? own : options->type, source->is_vector}};
    rb_skeleton skeleton = {&self.dataset, 1, options->command_line};
    memcpy(skeleton.names, source->names, sizeof skeleton.names);
    RB_TRY(check_paths(source, output));
    RB_TRY(rb_output_create(output, &skeleton));
    RB_TRY(rb_output_open(output));
    RB_TRY(rb_visit_bands(source, RB_IN_ANY_ORDER, copy_band, &self));
    RB_TRY(rb_output_finish(output));
    return commit(output, options->name, source, self.dataset.type);
}

rb_status rb_import(const rb_import_options *options, rb_output *output) {
    rb_source *source = NULL;
    rb_status status = open_import(options, output, &source);
    if (status == RB_OK) status = write_import(options, source, output);
    rb_source_close(source);
    return status;
}

static rb_status write_binary(const rb_source *source, bool is_npy, rb_output *output) {
    int64_t offset = is_npy ? RB_NPY_HEADER_BYTES : 0;
    copying self = {
        source, output, {.shape = rb_source_seen(source), .type = source->type, .offset = offset}};
    char header[RB_NPY_HEADER_BYTES];
    rb_npy_header(source, header);
    RB_TRY(rb_output_create_bare(output, offset + rb_cells(rb_block_of(source->shape)) *
                                                      rb_type_size(source->type)));
    RB_TRY(rb_output_open(output));
    RB_TRY(rb_output_write(output, &(rb_dataset){.shape = {1, offset}, .type = RB_U8},
                           rb_block_of((rb_shape){1, offset}), header));
    RB_TRY(rb_visit_bands(source, RB_IN_ANY_ORDER, copy_band, &self));
    return rb_output_finish(output);
}

static rb_text_sink text_sink(rb_export_format format, FILE *file, const char *path) {
    return (rb_text_sink){format == RB_AS_TSV ? '\t' : ',', file, path};
}

static bool prints(const rb_output *output) {
    return strcmp(output->path, "-") == 0;
}

static rb_status write_matrix(const rb_source *source, rb_export_format format, rb_output *output) {
    if (prints(output)) return rb_table_write(source, text_sink(format, stdout, "standard output"));
    RB_TRY(check_paths(source, output));
    if (format == RB_AS_NPY || format == RB_AS_RAW) {
        RB_TRY(write_binary(source, format == RB_AS_NPY, output));
    } else {
        FILE *file;
        RB_TRY(rb_output_open_stream(output, &file));
        RB_TRY(rb_output_finish_stream(
            output, file,
            format == RB_AS_PNG ? rb_heat_map_write(source, file)
                                : rb_table_write(source, text_sink(format, file, output->path))));
    }
    return commit(output, "", source, source->type);
}

static rb_status export_matrix(const rb_export_options *options, rb_output *output) {
    rb_source *source;
    RB_TRY(rb_source_open(options->operand, RB_FIND_MATRIX, options->encoding, &source));
    rb_status status = options->has_one_operand ? rb_name_both_axes(source) : RB_OK;
    if (status == RB_OK) status = write_matrix(source, options->format, output);
    rb_source_close(source);
    return status;
}

static rb_status write_list(const rb_pair_list *list, rb_export_format format, rb_output *output) {
    if (prints(output))
        return rb_pair_list_write(list, text_sink(format, stdout, "standard output"));
    RB_TRY(check_paths(list->indices, output));
    FILE *file;
    RB_TRY(rb_output_open_stream(output, &file));
    RB_TRY(rb_output_finish_stream(
        output, file, rb_pair_list_write(list, text_sink(format, file, output->path))));
    RB_TRY(rb_output_commit(output));
    rb_note("wrote %s, with a line for each %s", output->path,
            list->is_neighbours ? "neighbour" : "pair");
    return RB_OK;
}

rb_status rb_export(const rb_export_options *options, rb_output *output) {
    if (!options->may_be_list || options->format > RB_AS_TSV) return export_matrix(options, output);
    rb_address address;
    RB_TRY(rb_address_parse(options->operand, &address));
    rb_pair_list list;
    rb_status status = rb_pair_list_open(address.path, options->has_one_operand, &list);
    if (status == RB_OK)
        status = list.indices ? write_list(&list, options->format, output)
                              : export_matrix(options, output);
    rb_pair_list_close(&list);
    return status;
}
