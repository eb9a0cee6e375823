#include "cli/command.h"

#include "base/text.h"
#include "cli/past_command.h"
#include "io/export/gcta.h"
#include "io/formats/hdf5/result_file.h"
#include "io/formats/table.h"
#include "ops/convert.h"

#include <stdlib.h>

static rb_export_options asked;
static bool has_format;

static const rb_option options[] = {
    {"--format", "csv|tsv|npy|raw|png|gcta", rb_parse_choice, &asked.format,
     "by default, DEST's ending", &has_format},
    RB_ENCODING_OPTION(&asked.encoding),
    {0},
};

/* In the order of rb_export_format. */
static const char *const endings[] = {".csv", ".tsv", ".npy", ".raw", ".png"};

/* Whether the ending of `path` tells of some format other than the one that --format names. */
static bool promises_another(const char *path, rb_export_format format) {
    if (rb_ends_with(path, endings[format])) return false;
    if (rb_ends_with(path, ".txt")) return format > RB_AS_TSV;
    if (rb_ends_with(path, ".tab")) return format != RB_AS_TSV;
    if (rb_ends_with(path, ".bin")) return format != RB_AS_RAW;
    bool is_hdf5 = rb_ends_with(path, ".h5") || rb_ends_with(path, ".hdf5");
    return is_hdf5 || rb_check_output_ending(path) != RB_OK;
}

static rb_status choose_format(const char *path) {
    if (strcmp(path, "-") == 0)
        return asked.format <= RB_AS_TSV
                   ? RB_OK
                   : rb_fail_usage("-o - prints only csv or tsv; give -o a name");
    if (has_format && asked.format != RB_AS_GCTA && promises_another(path, asked.format))
        return rb_fail_usage("%s would be a %s file, whatever its ending says; give -o a name that "
                             "ends in %s, or change --format",
                             path, endings[asked.format], endings[asked.format]);
    if (has_format) return RB_OK;
    for (asked.format = 0; (int)asked.format < RB_COUNT(endings); asked.format++)
        if (rb_ends_with(path, endings[asked.format])) return RB_OK;
    return rb_fail_usage("export writes no format with the ending of %s; change it, or add "
                         "--format %s",
                         path, options[0].value);
}

static rb_status export_gcta(const rb_address *address) {
    if (address->dataset && strcmp(address->dataset + (address->dataset[0] == '/'), "V") != 0)
        return rb_fail_usage(
            "--format gcta takes a whole result; leave out the colon and what follows");
    return rb_gcta_export(address->path, rb_run_asked.output, rb_run_asked.force,
                          !rb_run_asked.no_sync);
}

/* Only the command that computed a result tells what its rows and columns stand for. */
static rb_status learn_origin(const rb_address *address) {
    const rb_format *format;
    RB_TRY(rb_recognise(address->path, NULL, &format));
    if (format != &rb_format_hdf5) return RB_OK;
    char *command_line;
    RB_TRY(rb_result_file_command(address->path, &command_line));
    asked.may_be_list = !address->dataset && rb_line_may_list(command_line);
    asked.has_one_operand = rb_had_one_operand(command_line);
    free(command_line);
    return RB_OK;
}

static rb_status export_operand(rb_output *output) {
    rb_address address;
    RB_TRY(rb_address_parse(asked.operand, &address));
    if (asked.format == RB_AS_GCTA) return export_gcta(&address);
    RB_TRY(learn_origin(&address));
    return rb_export(&asked, output);
}

static rb_status run(const rb_call *call) {
    RB_TRY(rb_check_output_named());
    RB_TRY(choose_format(rb_run_asked.output));
    asked.operand = call->operands[0];
    rb_output output = rb_converted_output(call);
    rb_status status = RB_ON_FIRST_RANK(call->world, export_operand(&output));
    rb_output_close(&output);
    return status;
}

const rb_command rb_command_export = {
    .name = "export",
    .usage = "OPERAND -o DEST",
    .summary = "write a matrix or a list as text, .npy, raw bytes, a picture, or for GCTA",
    .details =
        "csv, tsv: exact numbers, with the names that the file has; -o - prints them. A result\n"
        "that lists pairs or neighbours gets a line for each: both rows, their names, and the "
        "value.\n"
        "npy, raw: the rows in their own type, little-endian. png: a heat map.\n"
        "gcta: a kinship result, as DEST.grm.id with DEST.grm.bin and DEST.grm.N.bin, or after\n"
        "--above with DEST.grm.sp.\n",
    .examples = "  rowblock export d.h5 -o d.csv\n"
                "  rowblock export near.h5 -o neighbours.tsv\n"
                "  rowblock export grm.h5:/V -o grm.png\n"
                "  rowblock export fits.h5:/records --format raw -o fits.bin\n"
                "  rowblock export grm.h5 --format gcta -o cohort\n",
    .least_operands = 1,
    .most_operands = 1,
    .options = {options, rb_converting_table},
    .run = run,
};
