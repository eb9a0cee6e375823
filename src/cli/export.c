#include "cli/command.h"

#include "base/log.h"
#include "base/text.h"
#include "ops/convert.h"

static int format;
static bool has_format;

static const rb_option options[] = {
    {"--format", "raw", rb_parse_choice, &format, "by default, DEST's ending", &has_format},
    {0},
};

static rb_status run(const rb_call *call) {
    RB_TRY(rb_check_output_named());
    const char *ending = strrchr(rb_run_asked.output, '.');
    if (!has_format && (!ending || strcmp(ending, ".raw") != 0))
        return rb_fail_usage("the ending of %s names no format; add --format raw",
                             rb_run_asked.output);
    if (strcmp(rb_run_asked.output, "-") == 0)
        return rb_fail_usage("raw data goes to a file; give -o a name");
    rb_source *source = NULL;
    rb_output output =
        rb_output_named(rb_run_asked.output, rb_run_asked.force, !rb_run_asked.no_sync);
    rb_status status =
        rb_world_agree(call->world, rb_source_open(call->operands[0], RB_FIND_MATRIX, &source));
    if (status == RB_OK) status = rb_export_raw(call->world, source, &output);
    if (status == RB_OK)
        rb_note("wrote %s (%s of %" PRId64 " %s)", output.path,
                rb_count_text(source->shape.rows, "record").text, source->shape.cols,
                rb_type_name(source->type));
    rb_output_close(&output);
    rb_source_close(source);
    return status;
}

const rb_command rb_command_export = {
    .name = "export",
    .usage = "OPERAND -o DEST",
    .summary = "write a dataset as a raw file",
    .details = "Writes the rows of FILE or FILE:DATASET one after another, little-endian and in\n"
               "their own type, with no header.\n",
    .examples = "  rowblock export fits.h5:/records --format raw -o fits.bin\n",
    .least_operands = 1,
    .most_operands = 1,
    .options = {options, rb_converting_table},
    .run = run,
};
