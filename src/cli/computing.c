/* What the computing commands share. */
#include "cli/command.h"

#include "base/text.h"
#include "base/ulimit.h"
#include "engine/dry_run.h"
#include "io/export/table.h"
#include "io/shape_source.h"
#include "job/same_inputs.h"
#include "kernels/cards.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

static int64_t memory_asked;
rb_placement_options rb_placement_asked;
rb_result_options rb_result_asked = {.dtype = RB_TYPES, .rows.count = -1};
rb_run_options rb_run_asked = {.checkpoint = 60};

static rb_status parse_dtype(const rb_option *option, const char *text) {
    return rb_parse_type(&(rb_option){option->name, RB_TYPE_CHOICES, .target = option->target},
                         text);
}

static rb_status parse_part(const rb_option *option, const char *text) {
    rb_result_options *result = option->target;
    const char *rest = text;
    if (!rb_scan_whole(&rest, 0, INT32_MAX, &result->part) || !rb_scan_word(&rest, "/") ||
        !rb_scan_whole(&rest, result->part + 1, INT32_MAX, &result->parts) || *rest)
        return rb_fail_value(option, text, "PART/PARTS, from 0/8 to 7/8 for eight parts");
    result->rows = (rb_span){0, 0};
    return RB_OK;
}

static rb_status parse_rows(const rb_option *option, const char *text) {
    rb_result_options *result = option->target;
    if (strchr(text, '/')) return parse_part(option, text);
    const char *rest = text;
    int64_t first = result->parts = 0;
    bool valid =
        (*rest == ':' || rb_scan_whole(&rest, 0, INT64_MAX, &first)) && rb_scan_word(&rest, ":");
    int64_t end = first;
    result->rows_to_end = !*rest;
    if (!valid || (*rest && !rb_scan_whole(&rest, first, INT64_MAX, &end)) || *rest)
        return rb_fail_value(option, text, "LO:HI with 0 <= LO <= HI, such as 0:1000");
    result->rows = (rb_span){first, end - first};
    return RB_OK;
}

static rb_status parse_checkpoint(const rb_option *option, const char *text) {
    double *seconds = option->target;
    if (!rb_is_real(text, seconds) || !(*seconds >= 0))
        return rb_fail_value(option, text, "a number of seconds, such as 60");
    *seconds = fmax(*seconds, 1e-3); /* 0 means as often as possible */
    return RB_OK;
}

/* All three fields are required: Slurm reads a bare number as minutes, and most people as
 * seconds. */
static rb_status parse_time_limit(const rb_option *option, const char *text) {
    const char *rest = text;
    int64_t days = 0, hours = 0, minutes = 0;
    double seconds = 0, *limit = option->target;
    bool valid = (!strchr(text, '-') ||
                  (rb_scan_whole(&rest, 0, INT32_MAX, &days) && rb_scan_word(&rest, "-"))) &&
                 rb_scan_whole(&rest, 0, INT32_MAX, &hours) && rb_scan_word(&rest, ":") &&
                 rb_scan_whole(&rest, 0, 59, &minutes) && rb_scan_word(&rest, ":") &&
                 rb_is_real(rest, &seconds) && seconds >= 0 && seconds < 60;
    *limit = (double)(((days * 24 + hours) * 60 + minutes) * 60) + seconds;
    if (!valid || *limit == 0)
        return rb_fail_value(option, text, "HH:MM:SS or DAYS-HH:MM:SS, above zero");
    rb_stop_within(*limit);
    return RB_OK;
}

/* FLOP/s go by powers of a thousand. */
static bool is_flop_rate(const char *text, double *rate) {
    static const char prefixes[] = "KMGTP";
    char *unit;
    *rate = strtod(text, &unit);
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (prefix) *rate *= pow(1000, (double)(prefix - prefixes + 1));
    return *rate >= 1 && isfinite(*rate) && !unit[prefix != NULL];
}

static bool is_byte_rate(const char *text, double *rate) {
    int64_t bytes;
    bool is_bits = rb_ends_with(text, "b"); /* as network links are rated */
    if (is_bits || rb_parse_size(&(rb_option){"--rates", .target = &bytes}, text) != RB_OK)
        return false;
    *rate = (double)bytes;
    return true;
}

static rb_status parse_rates(const rb_option *option, const char *text) {
    rb_cluster *cluster = option->target;
    for (const char *rest = text;; rest++) {
        double *rate = rb_scan_word(&rest, "link=")      ? &cluster->link
                       : rb_scan_word(&rest, "read=")    ? &cluster->read
                       : rb_scan_word(&rest, "write=")   ? &cluster->write
                       : rb_scan_word(&rest, "compute=") ? &cluster->compute
                                                         : NULL;
        int length = (int)strcspn(rest, ",");
        rb_text value = rb_text_of("%.*s", length, rest);
        if (!rate || !(rate == &cluster->compute ? is_flop_rate : is_byte_rate)(value.text, rate))
            return rb_fail_value(option, text,
                                 "bytes a second and a rank's FLOP/s, as in "
                                 "link=25G,read=80G,write=40G,compute=85T");
        if (!*(rest += length)) return RB_OK;
    }
}

static rb_status parse_split(const rb_option *option, const char *text) {
    int choice;
    RB_TRY(rb_parse_choice(&(rb_option){option->name, option->value, .target = &choice}, text));
    *(rb_grid *)option->target = (rb_grid[]){RB_ANY_GRID, RB_ROWS_GRID, RB_INNER_GRID}[choice];
    return RB_OK;
}

static rb_status parse_grid(const rb_option *option, const char *text) {
    enum { MOST_RANKS = 1 << 24 };
    *(rb_grid *)option->target = RB_ANY_GRID;
    if (strcasecmp(text, "auto") == 0) return RB_OK;
    int64_t sides[3] = {1, 1, 1}, size = 1;
    const char *rest = text;
    int count = 0;
    bool is_number;
    do {
        is_number = rb_scan_whole(&rest, 1, MOST_RANKS / size, &sides[count]);
        if (is_number) size *= sides[count++];
    } while (is_number && count < 3 && (rb_scan_word(&rest, "x") || rb_scan_word(&rest, "X")));
    if (!is_number || count < 2 || *rest)
        return rb_fail_value(option, text,
                             "auto, or numbers of ranks as RxC or RxCxD, such as 4x2");
    *(rb_grid *)option->target = (rb_grid){(int)sides[0], (int)sides[1], (int)sides[2]};
    return RB_OK;
}

static rb_status parse_ranks(const rb_option *option, const char *text) {
    enum { MOST_RANKS = 1 << 20 };
    rb_rank_counts *counts = option->target;
    const char *rest = text;
    int64_t ranks;
    for (counts->count = 0;
         counts->count < RB_MOST_RANK_COUNTS && rb_scan_whole(&rest, 1, MOST_RANKS, &ranks);) {
        counts->ranks[counts->count++] = (int)ranks;
        if (!*rest) return RB_OK;
        if (!rb_scan_word(&rest, ",")) break;
    }
    return rb_fail_value(
        option, text,
        rb_text_of("a whole number from 1 to %d, or a list of up to %d, as in 1,8,64", MOST_RANKS,
                   RB_MOST_RANK_COUNTS)
            .text);
}

static rb_status parse_card(const rb_option *option, const char *text) {
    static rb_gpu card;
    if (!rb_card_named(text, &card)) return rb_fail_value(option, text, RB_CARD_NAMES);
    *(const rb_gpu **)option->target = &card;
    return RB_OK;
}

rb_status rb_refuse_layers(const char *reason) {
    rb_grid grid = rb_run_asked.grid;
    if (grid.layers == RB_EVERY_RANK)
        return rb_fail_usage(rb_process, "--split inner is for products, since %s; leave it out",
                             reason);
    if (grid.layers <= 1) return RB_OK;
    return rb_fail_usage(rb_process, "--grid %s splits the summed dimension, but %s; give RxC",
                         rb_grid_text(grid).text, reason);
}

const rb_option rb_placement_table[] = {
    {"--backend", "auto|cuda|cpu", rb_parse_choice, &rb_placement_asked.backend,
     "auto takes the GPUs if there are any"},
    {"--gpu", "LIST", rb_parse_gpus, &rb_placement_asked.gpus,
     "device numbers for a node's ranks (default: shared out)"},
    {"--threads", "N", rb_parse_threads, &rb_placement_asked.threads,
     "for each rank (default: a fair share of the cores)"},
    {"--quiet", NULL, rb_parse_quiet, NULL, "print only errors and warnings"},
    {0},
};

const rb_option rb_computing_table[] = {
    {"-o", "FILE", rb_parse_path, &rb_run_asked.output, "the HDF5 file to write"},
    {"--force", NULL, rb_parse_flag, &rb_run_asked.force,
     "replace FILE, once the new one is whole"},
    {"--dtype", "f32|f64", parse_dtype, &rb_result_asked.dtype,
     "the result's type; a rule's records may be integers"},
    {"--rows", "LO:HI", parse_rows, &rb_result_asked,
     "only these rows of the result, HI left out; I/N is part I of N"},
    {"--by-position", NULL, rb_parse_flag, &rb_result_asked.by_position,
     "match the inputs' rows and columns by place, whatever their names"},
    RB_ENCODING_OPTION(&rb_result_asked.encoding),
    {"--verify", NULL, rb_parse_flag, &rb_run_asked.verify,
     "check the result before it takes its name"},
    {"--resume", NULL, rb_parse_flag, &rb_run_asked.resume,
     "continue an interrupted run, if there is one"},
    {"--checkpoint", "SECONDS", parse_checkpoint, &rb_run_asked.checkpoint,
     "the most work that a kill may lose (60)"},
    {"--time-limit", "HH:MM:SS", parse_time_limit, &rb_run_asked.time_limit,
     "stop in time, ready for --resume, with status 75"},
    {"--memory", "SIZE", rb_parse_size, &memory_asked,
     "cap on a rank's buffers, on host and GPU alike (512M, 8G)"},
    {"--grid", "auto|RxC|RxCxD", parse_grid, &rb_run_asked.grid,
     "split the result's rows R ways, its columns C, and a product's sums D"},
    {"--split", "auto|rows|inner", parse_split, &rb_run_asked.grid,
     "on P ranks, short for --grid Px1 and --grid 1x1xP"},
    {"--transport", "auto|nccl|mpi|cuda-mpi", rb_parse_choice, &rb_run_asked.transport,
     "how blocks move between ranks"},
    {"--no-sync", NULL, rb_parse_flag, &rb_run_asked.no_sync, "do not wait for the disk"},
    {"--dry-run", NULL, rb_parse_flag, &rb_run_asked.dry_run,
     "only print the plan and its time; an operand may be shape:ROWSxCOLS[:TYPE]"},
    {"--ranks", "LIST", parse_ranks, &rb_run_asked.dry_run_ranks,
     "with --dry-run: plan for so many ranks, as in 64 or 1,8,64"},
    {"--card", RB_CARD_NAMES, parse_card, &rb_placement_asked.card,
     "with --dry-run: plan for hosts with one such GPU each"},
    {"--rates", "LIST", parse_rates, &rb_run_asked.cluster,
     "speeds to plan for, as in link=25G,read=80G,write=40G,compute=85T"},
    {"--report", "FILE", rb_parse_path, &rb_run_asked.report,
     "write times and byte counts as JSON"},
    {"--timeline", "FILE", rb_parse_path, &rb_run_asked.timeline,
     "write when each phase ran, as a trace for Perfetto"},
    {0},
};

const rb_option rb_converting_table[] = {
    {"-o", "FILE", rb_parse_path, &rb_run_asked.output, "the file to write"},
    {"--force", NULL, rb_parse_flag, &rb_run_asked.force,
     "replace FILE, once the new one is whole"},
    {"--no-sync", NULL, rb_parse_flag, &rb_run_asked.no_sync, "do not wait for the disk"},
    {"--quiet", NULL, rb_parse_quiet, NULL, "print only errors and warnings"},
    {0},
};

rb_status rb_check_output_named(void) {
    return rb_run_asked.output ? RB_OK
                               : rb_fail_usage(rb_process, "no output file is named; add -o FILE");
}

rb_output rb_converted_output(const rb_call *call) {
    rb_output output =
        rb_output_named(rb_process, rb_run_asked.output, rb_run_asked.force, !rb_run_asked.no_sync);
    if (call->world->rank == 0)
        output.inputs = rb_watch_operands(rb_process, call->operands, call->operand_count);
    return output;
}

static const char *ending_among(const char *path, const char *const *endings) {
    while (*endings && !rb_ends_with(path, *endings)) endings++;
    return *endings;
}

rb_status rb_check_output_ending(const char *path) {
    static const char *const foreign[] = {
        ".txt",  ".tab",  ".json", ".xls",     ".xlsx",    ".npz",   ".pkl", ".pt",  ".safetensors",
        ".mat",  ".rds",  ".mtx",  ".parquet", ".feather", ".arrow", ".bed", ".bin", ".grm",
        ".jpg",  ".jpeg", ".tif",  ".tiff",    ".svg",     ".pdf",   ".gz",  ".zip", ".zarr",
        ".h5ad", ".h5mu", ".loom", ".jld",     ".jld2",    NULL};
    if (strcmp(path, "-") == 0)
        return rb_fail_usage(rb_process,
                             "an HDF5 file cannot go to standard output; give it a name such as "
                             "out.h5, and then run: rowblock export out.h5 -o -");
    const char *other = ending_among(path, foreign);
    if (!other && !rb_export_format_of(path)) return RB_OK;
    char hdf5[PATH_MAX];
    snprintf(hdf5, sizeof hdf5, "%.*s.h5", (int)(strrchr(path, '.') - path), path);
    rb_word source = rb_shell_word(hdf5);
    if (other)
        return rb_fail_usage(rb_process,
                             "%s would be an HDF5 file, whatever its ending says; name it %s, and "
                             "see rowblock export --help for other formats",
                             path, source.text);
    return rb_fail_usage(
        rb_process,
        "%s would be an HDF5 file, whatever its ending says; name it %s, and then run: "
        "rowblock export %s -o %s",
        path, source.text, source.text, rb_shell_word(path).text);
}

rb_status rb_check_computing_options(int exceptions) {
    rb_type dtype = rb_result_asked.dtype;
    if (!rb_type_is_float(dtype) && !(exceptions & RB_EMITS_RECORDS))
        return rb_fail_usage(rb_process, "--dtype takes f32|f64 here, not '%s'",
                             rb_type_name(dtype));
    if (rb_run_asked.dry_run_ranks.count && !rb_run_asked.dry_run)
        return rb_fail_usage(rb_process,
                             "--ranks goes with --dry-run; to run on N ranks, use mpirun -n N");
    if (rb_placement_asked.card && !rb_run_asked.dry_run)
        return rb_fail_usage(rb_process,
                             "--card goes with --dry-run; a real run uses the GPUs that it finds");
    if (rb_placement_asked.card && rb_placement_asked.backend == RB_BACKEND_CPU)
        return rb_fail_usage(rb_process,
                             "--card and --backend cpu contradict each other; leave one out");
    if (!(exceptions & RB_ONLY_COUNTS) && !rb_run_asked.dry_run) RB_TRY(rb_check_output_named());
    if (rb_run_asked.output && strstr(rb_run_asked.output, ".h5:"))
        return rb_fail_usage(rb_process,
                             "-o takes a file and no dataset, since the result has a fixed name; "
                             "leave out the colon and what follows");
    if (rb_transport_needs_gpus(rb_run_asked.transport) &&
        rb_placement_asked.backend == RB_BACKEND_CPU)
        return rb_fail_usage(
            rb_process, "--transport %s needs GPUs, so it contradicts --backend cpu; leave one out",
            rb_transport_name(rb_run_asked.transport));
    return RB_OK;
}

/* Checks the output's file ending, unless that would keep saved work from being resumed. */
static rb_status check_name_of_result(void) {
    if (!rb_run_asked.output) return RB_OK;
    rb_output output = rb_output_named(rb_process, rb_run_asked.output, false, false);
    if (rb_run_asked.resume && rb_output_has_journal(&output)) return RB_OK;
    return rb_check_output_ending(output.path);
}

/* All ranks must make the same plan, so they take the least --memory or ulimit of any. A quarter of
 * what a ulimit leaves stays free for allocations that the plan does not count. A card's
 * host has no such limit. */
static void agree_on_memory(const rb_world *world) {
    int64_t least = memory_asked ? memory_asked : INT64_MAX;
    int64_t allowed = rb_placement_asked.card ? INT64_MAX : rb_bytes_within_limit();
    if (allowed < INT64_MAX) least = rb_clamp(allowed / 4 * 3, 1, least);
    rb_world_reduce(world, &least, 1, RB_MIN_INT64);
    if (least < INT64_MAX) rb_process->memory = least;
}

rb_status rb_prepare_to_compute(const rb_call *call) {
    for (int at = 0; at < call->operand_count && !rb_run_asked.dry_run; at++)
        if (rb_is_shape(call->operands[at])) return rb_refuse_shape(rb_process, call->operands[at]);
    agree_on_memory(call->world);
    if (call->world->rank == 0)
        rb_run_asked.operands = rb_watch_operands(rb_process, call->operands, call->operand_count);
    RB_TRY(RB_ON_FIRST_RANK(call->world, check_name_of_result()));
    return rb_check_same_sizes(call->world, call->operands, call->operand_count);
}

static void report_stop(const rb_call *call) {
    if (rb_run_asked.dry_run)
        rb_log_stop(rb_message(rb_process).text, "no plan was made", NULL);
    else if (rb_run_asked.output)
        rb_log_stop(rb_message(rb_process).text, "to continue, run this on any number of ranks:",
                    rb_run_asked.resume ? call->command_line : call->resuming_line);
    else
        rb_log_stop(rb_message(rb_process).text,
                    "a count can continue only if it has -o NAME to keep its progress under", NULL);
}

rb_status rb_compute(const rb_call *call, rb_job *job, rb_status opened) {
    rb_run_asked.command_line = call->command_line;
    rb_run_asked.placement = rb_placement_asked;
    rb_run_asked.out = stdout;
    rb_status status = rb_world_agree(call->world, opened);
    if (status == RB_OK && !rb_shape_among_inputs(job))
        status = rb_check_same_inputs(call->world, job);
    if (status == RB_OK && !rb_run_asked.dry_run && job->operation->inspect)
        status = job->operation->inspect(job);
    if (status == RB_OK) status = rb_run(call->world, job, &rb_run_asked);
    rb_job_close(job);
    if (status == RB_STOPPED) report_stop(call);
    return status;
}
