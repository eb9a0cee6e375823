#include "cli/command.h"

#include "base/text.h"
#include "io/gcta.h"
#include "ops/convert.h"

static rb_export_format format;
static bool has_format;

static const rb_option options[] = {
    {"--format", "csv|tsv|npy|raw|png|gcta", rb_parse_choice, &format, "by default, DEST's ending",
     &has_format},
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

static rb_status choose_format(const char *path) {
    static const char *const endings[] = {".csv", ".tsv", ".npy", ".raw", ".png"};
    if (strcmp(path, "-") == 0)
        return format <= RB_AS_TSV ? RB_OK
                                   : rb_fail_usage("-o - prints only csv or tsv; give -o a name");
    if (has_format) return RB_OK;
    for (format = 0; (int)format < RB_COUNT(endings); format++)
        if (rb_ends_with(path, endings[format])) return RB_OK;
    return rb_fail_usage("the ending of %s names no format; add --format %s", path,
                         options[0].value);
}

static rb_status run(const rb_call *call) {
    RB_TRY(rb_check_output_named());
    RB_TRY(choose_format(rb_run_asked.output));
    if (format == RB_AS_GCTA) return RB_ON_FIRST_RANK(call->world, export_gcta(call->operands[0]));
    rb_output output =
        rb_output_named(rb_run_asked.output, rb_run_asked.force, !rb_run_asked.no_sync);
    rb_status status = RB_ON_FIRST_RANK(call->world, rb_export(call->operands[0], format, &output));
    rb_output_close(&output);
    return status;
}

const rb_command rb_command_export = {
    .name = "export",
    .usage = "OPERAND -o DEST",
    .summary = "write a matrix as text, .npy, raw bytes, a picture, or for GCTA",
    .details =
        "csv, tsv: exact numbers, with the names that the file has; -o - prints them.\n"
        "npy, raw: the rows in their own type, little-endian. png: a heat map.\n"
        "gcta: a kinship result, as DEST.grm.id with DEST.grm.bin and DEST.grm.N.bin, or after\n"
        "--above with DEST.grm.sp.\n",
    .examples = "  rowblock export d.h5 -o d.csv\n"
                "  rowblock export grm.h5:/V -o grm.png\n"
                "  rowblock export fits.h5:/records --format raw -o fits.bin\n"
                "  rowblock export grm.h5 --format gcta -o cohort\n",
    .least_operands = 1,
    .most_operands = 1,
    .options = {options, rb_converting_table},
    .run = run,
};
