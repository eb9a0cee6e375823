#include "engine/paths.h"

#include "engine/report.h"
#include "io/file.h"
#include "io/store/side_files.h"
#include "job/signature.h"

#include <sys/stat.h>

static bool is_an_input(const rb_job *job, const char *path) {
    return rb_job_reads(job, path) || (job->script && rb_same_file(job->script, path));
}

/* The output may replace an input only if it has all the result's rows, and the file is not one
 * part of a larger input. */
static rb_status check_replacing_whole(const rb_job *job, const char *path) {
    rb_job_sources sources = rb_sources_of(job);
    for (int i = 0; i < sources.count; i++)
        if (rb_source_uses(sources.items[i], path) &&
            !(sources.items[i]->path && rb_same_file(sources.items[i]->path, path)))
            return rb_fail(job->ctx,
                           "%s holds a part of the input %s, which would be lost; give -o another "
                           "name",
                           path, sources.items[i]->name);
    if (job->rows.count == job->m) return RB_OK;
    return rb_fail(job->ctx,
                   "%s is an input, and --rows would replace it with only %" PRId64 " of the "
                   "result's %s; give -o another name, or leave out --rows",
                   path, job->rows.count, rb_count_text(job->m, "row").text);
}

typedef enum { NOTHING_TO_LOSE, USERS_TEXT, BINARY_DATA } contents;

static contents contents_of(const char *path) {
    struct stat found;
    if (stat(path, &found) != 0 || !S_ISREG(found.st_mode) || found.st_size == 0)
        return NOTHING_TO_LOSE;
    FILE *file = fopen(path, "re");
    if (!file) return USERS_TEXT;
    char start[1024] = "";
    size_t length = fread(start, 1, sizeof start - 1, file);
    fclose(file);
    for (size_t at = 0; at < length; at++)
        if ((unsigned char)start[at] < '\t') return BINARY_DATA;
    return rb_is_start_of_report(start) || rb_is_start_of_timeline(start) ? NOTHING_TO_LOSE
                                                                          : USERS_TEXT;
}

static rb_status check_side_file(const rb_job *job, const rb_output *output, const char *option,
                                 const char *path) {
    if (!path) return RB_OK;
    char target[PATH_MAX];
    rb_follow_links(path, target);
    if (rb_same_place(target, output->target) || rb_same_place(target, output->partial_path) ||
        rb_is_side_file(output->partial_path, target))
        return rb_fail(job->ctx, "%s %s would overwrite the output; choose another name", option,
                       path);
    /* An input may draw on binary files that we never see named, such as its external storage. */
    contents held = contents_of(path);
    if (is_an_input(job, path) || held == BINARY_DATA)
        return rb_fail(job->ctx, "%s %s would overwrite a data file; choose another name", option,
                       path);
    if (held == USERS_TEXT && !output->force)
        return rb_fail(job->ctx,
                       "%s %s would overwrite a file that is no report or timeline; choose another "
                       "name, or add --force to replace it",
                       option, path);
    return rb_check_writable(job->ctx, path);
}

static rb_status check_output(const rb_job *job, const rb_output *output, bool resumes) {
    bool replaces = rb_job_has_datasets(job);
    if (replaces && job->script && rb_same_file(job->script, output->path))
        return rb_fail(job->ctx, "-o %s would replace the %s; choose another name", output->path,
                       job->operation->title);
    if (replaces && is_an_input(job, output->path)) {
        RB_TRY(rb_check_replacing_input(job->ctx, output->path));
        RB_TRY(check_replacing_whole(job, output->path));
    }
    RB_TRY(replaces && !resumes ? rb_output_check(output) : rb_output_check_place(output));
    const char *taken = is_an_input(job, output->partial_path) ? output->partial_path : NULL;
    rb_job_sources sources = rb_sources_of(job);
    for (int i = 0; i <= sources.count; i++) {
        const char *path = i < sources.count ? sources.items[i]->path : job->script;
        if (path && rb_is_side_file(output->partial_path, path)) taken = path;
    }
    return taken ? rb_fail(job->ctx,
                           "%s is an input, and the output is built under that name; rename it",
                           taken)
                 : RB_OK;
}

rb_status rb_check_paths(const rb_job *job, const rb_run_settings *options,
                         const rb_output *output) {
    if (options->dry_run) return check_side_file(job, output, "--report", options->report);
    if (options->output) RB_TRY(check_output(job, output, options->resume));
    if (options->report && options->timeline && rb_same_place(options->report, options->timeline))
        return rb_fail(job->ctx, "--timeline %s would overwrite the report; choose another name",
                       options->timeline);
    RB_TRY(check_side_file(job, output, "--report", options->report));
    return check_side_file(job, output, "--timeline", options->timeline);
}
