/* What the computing commands share. */
#include "cli/command.h"

rb_placement_options rb_placement_asked;
rb_result_options rb_result_asked = {.dtype = RB_TYPES, .rows.count = -1};
rb_run_options rb_run_asked;

static rb_status parse_dtype(const rb_option *option, const char *text) {
    return rb_parse_type(&(rb_option){option->name, RB_TYPE_CHOICES, .target = option->target},
                         text);
}

static rb_status parse_rows(const rb_option *option, const char *text) {
    rb_result_options *result = option->target;
    const char *rest = text;
    int64_t first = 0;
    bool valid =
        (*rest == ':' || rb_scan_whole(&rest, 0, INT64_MAX, &first)) && rb_scan_word(&rest, ":");
    int64_t end = first;
    result->rows_to_end = !*rest;
    if (!valid || (*rest && !rb_scan_whole(&rest, first, INT64_MAX, &end)) || *rest)
        return rb_fail_value(option, text, "LO:HI with 0 <= LO <= HI, such as 0:1000");
    result->rows = (rb_span){first, end - first};
    return RB_OK;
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
    {"--rows", "LO:HI", parse_rows, &rb_result_asked, "only these rows of the result, HI left out"},
    {"--verify", NULL, rb_parse_flag, &rb_run_asked.verify,
     "check the result before it takes its name"},
    {"--memory", "SIZE", rb_parse_size, &rb_run_asked.memory,
     "cap on a rank's buffers, on host and GPU alike (512M, 8G)"},
    {"--split", "auto|rows|inner", rb_parse_choice, &rb_run_asked.split,
     "ranks share the result's rows, or a product's summed dimension"},
    {"--transport", "auto|nccl|mpi", rb_parse_choice, &rb_run_asked.transport,
     "how blocks move between ranks"},
    {"--no-sync", NULL, rb_parse_flag, &rb_run_asked.no_sync, "do not wait for the disk"},
    {"--dry-run", NULL, rb_parse_flag, &rb_run_asked.dry_run, "print the plan and stop"},
    {"--ranks", "N", rb_parse_count, &rb_run_asked.dry_run_ranks,
     "with --dry-run: plan for N ranks"},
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
    return rb_run_asked.output ? RB_OK : rb_fail_usage("no output file is named; add -o FILE");
}

rb_status rb_check_computing_options(int exceptions) {
    rb_type dtype = rb_result_asked.dtype;
    if (!rb_type_is_float(dtype) && !(exceptions & RB_EMITS_RECORDS))
        return rb_fail_usage("--dtype takes f32|f64 here, not '%s'", rb_type_name(dtype));
    if (rb_run_asked.dry_run_ranks && !rb_run_asked.dry_run)
        return rb_fail_usage("--ranks goes with --dry-run; to run on N ranks, use mpirun -n N");
    if (!(exceptions & RB_ONLY_COUNTS) && !rb_run_asked.dry_run) RB_TRY(rb_check_output_named());
    if (rb_run_asked.output && strstr(rb_run_asked.output, ".h5:"))
        return rb_fail_usage("-o takes a file and no dataset, since the result has a fixed name; "
                             "leave out the colon and what follows");
    if (rb_run_asked.transport == RB_TRANSPORT_NCCL && rb_placement_asked.backend == RB_BACKEND_CPU)
        return rb_fail_usage(
            "--transport nccl needs GPUs, so it contradicts --backend cpu; leave one out");
    return RB_OK;
}

rb_status rb_compute(const rb_call *call, rb_job *job, rb_status opened) {
    rb_run_asked.command_line = call->command_line;
    rb_run_asked.placement = rb_placement_asked;
    rb_run_asked.placement.expects_gemm = job->is_sum || rb_job_is_kinship(job);
    rb_status status = rb_world_agree(call->world, opened);
    if (status == RB_OK) status = rb_run(call->world, job, &rb_run_asked);
    rb_job_close(job);
    return status;
}
