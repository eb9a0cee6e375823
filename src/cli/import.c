#include "cli/command.h"

#include "base/log.h"
#include "base/text.h"
#include "io/raw_source.h"
#include "ops/convert.h"

static const char *name = "/X";
static int format;
static bool has_format;
static int64_t cols;
static rb_type type = RB_TYPES;

static rb_status parse_cols(const rb_option *option, const char *text) {
    const char *rest = text;
    return rb_scan_whole(&rest, 1, INT64_C(1) << 56, option->target) && !*rest
               ? RB_OK
               : rb_fail_value(option, text, "a whole number above 0");
}

static const rb_option options[] = {
    {"--format", "raw", rb_parse_choice, &format, "records of one size, and no header",
     &has_format},
    {"--cols", "N", parse_cols, &cols, "the values in a record"},
    {"--dtype", RB_TYPE_CHOICES "|u32|u64|f16", rb_parse_type, &type, "their type, little-endian"},
    {"--name", "NAME", rb_parse_path, &name, "of the dataset (/X)"},
    {0},
};

static rb_status run(const rb_call *call) {
    if (!has_format || cols == 0 || type == RB_TYPES)
        return rb_fail_usage("import needs --format raw, --cols N and --dtype TYPE; add them");
    if (name[strspn(name, "/.")] == '\0')
        return rb_fail_usage("--name %s names no dataset; try /X", name);
    RB_TRY(rb_check_output_named());
    rb_source *source = NULL;
    rb_output output =
        rb_output_named(rb_run_asked.output, rb_run_asked.force, !rb_run_asked.no_sync);
    rb_status status =
        rb_world_agree(call->world, rb_raw_source_open(call->operands[0], type, cols, &source));
    if (status == RB_OK) status = rb_import(call->world, source, &output, name, call->command_line);
    if (status == RB_OK)
        rb_note("wrote %s:%s (%" PRId64 " x %" PRId64 " %s)", output.path, name, source->shape.rows,
                cols, rb_type_name(type));
    rb_output_close(&output);
    rb_source_close(source);
    return status;
}

const rb_command rb_command_import = {
    .name = "import",
    .usage = "SRC -o OUT",
    .summary = "turn a raw file into HDF5",
    .details = "Writes the records of SRC to OUT, as the rows of one dataset.\n",
    .examples = "  rowblock import blocks.bin --format raw --cols 11 --dtype u8 -o blocks.h5\n",
    .least_operands = 1,
    .most_operands = 1,
    .options = {options, rb_converting_table},
    .run = run,
};
