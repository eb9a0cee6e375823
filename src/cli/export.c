#include "cli/command.h"

#include "base/log.h"
#include "base/text.h"
#include "io/gcta.h"
#include "ops/convert.h"

static enum { RAW, GCTA } format;
static bool has_format;

static const rb_option options[] = {
    {"--format", "raw|gcta", rb_parse_choice, &format, "by default, DEST's ending", &has_format},
    {0},
};

static rb_status export_gcta(const char *operand) {
    rb_address address;
    RB_TRY(rb_address_parse(operand, &address));
    if (address.dataset && strcmp(address.dataset + (address.dataset[0] == '/'), "V") != 0)
        return rb_fail_usage(
            "--format gcta takes a whole result; leave out the colon and what follows");
    return rb_gcta_export(address.path, rb_run_asked.output, rb_run_asked.force,
                          !rb_run_asked.no_sync);
}

static rb_status run(const rb_call *call) {
    RB_TRY(rb_check_output_named());
    const char *ending = strrchr(rb_run_asked.output, '.');
    if (!has_format && (!ending || strcmp(ending, ".raw") != 0))
        return rb_fail_usage("the ending of %s names no format; add --format raw or --format gcta",
                             rb_run_asked.output);
    if (strcmp(rb_run_asked.output, "-") == 0)
        return rb_fail_usage("export writes files; give -o a name");
    if (format == GCTA) return RB_ON_FIRST_RANK(call->world, export_gcta(call->operands[0]));
    rb_source *source = NULL;
    rb_output output =
        rb_output_named(rb_run_asked.output, rb_run_asked.force, !rb_run_asked.no_sync);
    rb_status status =
        rb_world_agree(call->world, rb_source_open(call->operands[0], RB_FIND_MATRIX, &source));
    if (status == RB_OK) status = rb_export_raw(call->world, source, &output);
    if (status == RB_OK)
        rb_note("wrote %s (%s of %" PRId64 " %s)", output.path,
                rb_count_text(rb_source_seen(source).rows, "record").text,
                rb_source_seen(source).cols, rb_type_name(source->type));
    rb_output_close(&output);
    rb_source_close(source);
    return status;
}

const rb_command rb_command_export = {
    .name = "export",
    .usage = "OPERAND -o DEST",
    .summary = "write a dataset as a raw file, or a kinship result for GCTA",
    .details =
        "raw: the rows of FILE or FILE:DATASET one after another, little-endian and in their own\n"
        "type, with no header. gcta: DEST.grm.id, with DEST.grm.bin and DEST.grm.N.bin, or after\n"
        "--above with DEST.grm.sp.\n",
    .examples = "  rowblock export fits.h5:/records --format raw -o fits.bin\n"
                "  rowblock export grm.h5 --format gcta -o cohort\n",
    .least_operands = 1,
    .most_operands = 1,
    .options = {options, rb_converting_table},
    .run = run,
};
