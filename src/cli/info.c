#include "cli/command.h"

#include "io/formats/table.h"
#include "io/operand.h"

#include <stdio.h>

enum { CORNER_ROWS = 6, CORNER_COLS = 6 };

static const char *encoding;

static const rb_option options[] = {RB_ENCODING_OPTION(&encoding), {0}};

static void print_value(const void *values, rb_type type, int64_t at) {
    if (type == RB_I64)
        printf(" %12" PRId64, ((const int64_t *)values)[at]);
    else if (type == RB_U64)
        printf(" %12" PRIu64, ((const uint64_t *)values)[at]);
    else
        printf(rb_type_is_float(type) ? " %12.6g" : " %12.0f", rb_load_entry(values, type, at));
}

static rb_status print_corner(const rb_source *source) {
    rb_shape shape = rb_source_logical_shape(source);
    rb_shape corner = {rb_min(shape.rows, CORNER_ROWS), rb_min(shape.cols, CORNER_COLS)};
    rb_operand seen = {(rb_source *)source, source->is_transposed};
    if (corner.rows == 0 || corner.cols == 0) return RB_OK;
    RB_SCOPED_MEMORY void *values = NULL, *scratch = NULL;
    RB_TRY(rb_host_allocate(rb_process, corner.rows * corner.cols * rb_type_size(source->type),
                            &values));
    RB_TRY(rb_host_allocate(rb_process, source->scratch_bytes, &scratch));
    RB_TRY(source->read(source, rb_operand_stored(seen, rb_block_of(corner)), values, scratch));
    putchar('\n');
    for (int64_t row = 0; row < corner.rows; row++) {
        for (int64_t col = 0; col < corner.cols; col++)
            print_value(values, source->type,
                        rb_view_at(rb_operand_view(seen, values, rb_block_of(corner)), row, col));
        puts(corner.cols < shape.cols ? " ..." : "");
    }
    if (corner.rows < shape.rows) printf(" %12s\n", "...");
    return RB_OK;
}

static rb_status describe(const char *argument, const rb_format *format, rb_source **source) {
    RB_TRY(rb_source_open(rb_process, argument, RB_FIND_MATRIX, encoding, source));
    rb_shape shape = rb_source_logical_shape(*source);
    if (format->describe)
        format->describe(*source);
    else
        printf("%s: %" PRId64 "x%" PRId64 " %s\n", format->name, shape.rows, shape.cols,
               rb_type_name((*source)->type));
    return RB_OK;
}

static rb_status show(const char *argument) {
    rb_address address;
    const rb_format *format;
    rb_source *source = NULL;
    RB_TRY(rb_address_parse(rb_process, argument, &address));
    RB_TRY(rb_recognise(rb_process, address.path, NULL, &format));
    if (format->list_datasets) rb_log_at_most(RB_LOG_WARNINGS); /* the list says how each is read */
    RB_TRY(format->list_datasets ? format->list_datasets(rb_process, &address, &source)
                                 : describe(argument, format, &source));
    rb_status status = source ? print_corner(source) : RB_OK;
    rb_source_close(source);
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
