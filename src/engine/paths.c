#include "engine/paths.h"

#include "io/catalog.h"
#include "io/file.h"
#include "io/side_files.h"

#include <sys/stat.h>

static bool is_an_input(const rb_job *job, const char *path) {
    const rb_source *sources[] = {job->inputs[RB_A].source, job->inputs[RB_B].source,
                                  job->inputs[RB_WEIGHTS].source, job->init.source};
    for (int i = 0; i < RB_COUNT(sources); i++)
        if (rb_source_uses(sources[i], path)) return true;
    return job->rule_path && rb_same_file(job->rule_path, path);
}

/* Updating one matrix in place is a normal thing to ask. Expecting -o to add a dataset to the input
 * file is a normal mistake, and --force would then wipe all the others. */
static rb_status check_replacing_input(const char *path) {
    rb_catalog catalog;
    rb_status status = rb_catalog_read(path, NULL, &catalog);
    int64_t matrices = catalog.count;
    for (int64_t at = 0; at < catalog.count; at++)
        matrices -= rb_entry_is_names(&catalog.entries[at]);
    if (status != RB_OK || matrices > 1)
        status = rb_fail("%s is an input, and -o replaces a whole file, so its data would be "
                         "lost; choose another name",
                         path);
    rb_catalog_free(&catalog);
    return status;
}

/* An input may draw on files that we never see named: through links, or as its storage. */
static bool holds_binary_data(const char *path) {
    struct stat found;
    FILE *file = stat(path, &found) == 0 && S_ISREG(found.st_mode) ? fopen(path, "re") : NULL;
    if (!file) return false;
    unsigned char start[1024];
    size_t length = fread(start, 1, sizeof start, file);
    fclose(file);
    for (size_t at = 0; at < length; at++)
        if (start[at] < '\t') return true;
    return false;
}

static rb_status check_side_file(const rb_job *job, const rb_output *output, const char *option,
                                 const char *path) {
    if (!path) return RB_OK;
    if (rb_same_place(path, output->path) || rb_same_place(path, output->partial_path) ||
        rb_is_side_file(output->partial_path, path))
        return rb_fail("%s %s would overwrite the output; choose another name", option, path);
    if (is_an_input(job, path) || holds_binary_data(path))
        return rb_fail("%s %s would overwrite a data file; choose another name", option, path);
    return rb_check_writable(path);
}

static const char *path_of(rb_operand operand) {
    return operand.source ? operand.source->path : NULL;
}

static rb_status check_output(const rb_job *job, const rb_output *output, bool resumes) {
    bool replaces = !job->counts_only;
    if (replaces && job->rule_path && rb_same_file(job->rule_path, output->path))
        return rb_fail("-o %s would replace the rule; choose another name", output->path);
    if (replaces && is_an_input(job, output->path)) RB_TRY(check_replacing_input(output->path));
    RB_TRY(replaces && !resumes ? rb_output_check(output) : rb_output_check_place(output));
    const char *names[] = {job->rule_path, path_of(job->inputs[RB_A]), path_of(job->inputs[RB_B]),
                           path_of(job->inputs[RB_WEIGHTS]), path_of(job->init)};
    const char *taken = is_an_input(job, output->partial_path) ? output->partial_path : NULL;
    for (int i = 0; i < RB_COUNT(names); i++)
        if (names[i] && rb_is_side_file(output->partial_path, names[i])) taken = names[i];
    return taken ? rb_fail("%s is an input, and the output is built under that name; rename it",
                           taken)
                 : RB_OK;
}

rb_status rb_check_paths(const rb_job *job, const rb_run_options *options,
                         const rb_output *output) {
    if (options->output) RB_TRY(check_output(job, output, options->resume));
    if (options->report && options->timeline && rb_same_place(options->report, options->timeline))
        return rb_fail("--timeline %s would overwrite the report; choose another name",
                       options->timeline);
    RB_TRY(check_side_file(job, output, "--report", options->report));
    return check_side_file(job, output, "--timeline", options->timeline);
}
