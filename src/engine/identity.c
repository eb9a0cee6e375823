#include "engine/identity.h"

#include "base/digest.h"
#include "io/file.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

/* A fact is one line of the journal, with one tab in it. */
static void write_escaped(FILE *fact, const char *text) {
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        fprintf(fact, iscntrl(*at) || *at == '\\' ? "\\%03o" : "%c", *at);
}

static rb_status add_fact(rb_strings *facts, const char *name, const char *value) {
    char *text = NULL;
    size_t length;
    FILE *fact = open_memstream(&text, &length);
    if (!fact) return rb_fail("out of host memory");
    write_escaped(fact, name);
    fputc('\t', fact);
    write_escaped(fact, value);
    rb_status status =
        fclose(fact) == 0 ? rb_strings_add(facts, text, INT64_MAX) : rb_fail("out of host memory");
    free(text);
    return status;
}

rb_status rb_facts_add(rb_strings *facts, const char *name, const char *format, ...) {
    char *value;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&value, format, arguments);
    va_end(arguments);
    if (length < 0) return rb_fail("out of host memory");
    rb_status status = add_fact(facts, name, value);
    free(value);
    return status;
}

static rb_status fail_finding(const char *path) {
    return rb_fail("cannot find %s any more: %s; check the path", path, strerror(errno));
}

/* Only its folder is resolved: if the file is a link and the output too, the result replaces it. */
rb_status rb_facts_add_source(rb_strings *facts, const char *name, const rb_source *source) {
    char folder[PATH_MAX], real[PATH_MAX];
    if (!source) return RB_OK;
    rb_folder_of(source->path, folder);
    if (!realpath(folder, real)) return fail_finding(source->path);
    const char *slash = strrchr(source->path, '/');
    return rb_facts_add(facts, name, "%s/%s", real[1] ? real : "",
                        source->name + (slash ? slash + 1 - source->path : 0));
}

static rb_status add_file(rb_strings *facts, const char *name) {
    char path[PATH_MAX], date[32] = "";
    struct stat found;
    struct tm parts;
    if (!realpath(name, path) || stat(path, &found) != 0) return fail_finding(name);
    if (gmtime_r(&found.st_mtim.tv_sec, &parts)) strftime(date, sizeof date, "%F %T", &parts);
    return rb_facts_add(facts, path, "%" PRId64 " bytes, changed %s.%09ld UTC",
                        (int64_t)found.st_size, date, found.st_mtim.tv_nsec);
}

/* Those that are the output, or those that are not. */
static rb_status add_files(const rb_job *job, const char *output_path, bool is_output,
                           rb_strings *facts) {
    const rb_source *a = job->inputs[RB_A].source, *b = job->inputs[RB_B].source;
    const rb_source *sources[] = {a, b == a ? NULL : b, job->inputs[RB_WEIGHTS].source,
                                  job->init.source};
    for (int i = 0; i < RB_COUNT(sources); i++)
        if (sources[i]) RB_TRY(rb_source_check_name(sources[i]));
    for (int i = 0; i < RB_COUNT(sources); i++)
        for (int64_t at = -1; sources[i] && at < sources[i]->other_files.count; at++) {
            const char *path = at < 0 ? sources[i]->path : sources[i]->other_files.items[at];
            if (rb_same_file(path, output_path) == is_output) RB_TRY(add_file(facts, path));
        }
    return RB_OK;
}

static rb_text digest_of(const rb_strings *facts, const char *left_out) {
    uint64_t sum = RB_DIGEST_START;
    for (int64_t at = 0; at < facts->count; at++)
        if (!left_out || strncmp(facts->items[at], left_out, strlen(left_out)) != 0)
            sum = rb_digest_more(sum, facts->items[at], strlen(facts->items[at]) + 1);
    return rb_digest_text(sum);
}

rb_status rb_identify(const rb_job *job, const char *output_path, rb_strings *facts,
                      rb_digests *digests) {
    for (int64_t at = 0; at < job->facts.count; at++)
        RB_TRY(rb_strings_add(facts, job->facts.items[at], INT64_MAX));
    RB_TRY(add_files(job, output_path, false, facts));
    *digests = (rb_digests){digest_of(facts, NULL), digest_of(facts, "--rows\t")};
    return add_files(job, output_path, true, facts);
}

/* The value that `facts` gives to the name of `fact`. */
static const char *value_in(const rb_strings *facts, const char *fact) {
    size_t length = strcspn(fact, "\t") + 1;
    for (int64_t at = 0; at < facts->count; at++)
        if (strncmp(facts->items[at], fact, length) == 0) return facts->items[at] + length;
    return "absent";
}

static rb_status compare_on(const char *fact, const rb_strings *then, const rb_strings *now) {
    const char *old = value_in(then, fact), *new = value_in(now, fact);
    if (strcmp(old, new) == 0) return RB_OK;
    return rb_fail("%.*s was %.500s, and is now %.500s", (int)strcspn(fact, "\t"), fact, old, new);
}

rb_status rb_facts_compare(const rb_strings *then, const rb_strings *now) {
    for (int64_t at = 0; at < rb_max(then->count, now->count); at++) {
        bool is_in_both = at < now->count && at < then->count;
        if (is_in_both && strcmp(now->items[at], then->items[at]) == 0) continue;
        if (at < now->count) RB_TRY(compare_on(now->items[at], then, now));
        if (at < then->count) RB_TRY(compare_on(then->items[at], then, now));
    }
    return RB_OK;
}

rb_status rb_check_inputs_unchanged(const rb_job *job, const rb_output *output,
                                    const rb_strings *then) {
    rb_strings now = {0};
    /* A file that has lost its name meanwhile was still read as it was. */
    bool has_changed = rb_identify(job, output->path, &now, &(rb_digests){0}) == RB_OK &&
                       rb_facts_compare(then, &now) != RB_OK;
    rb_strings_free(&now);
    if (!has_changed) return RB_OK;
    return rb_fail("an input changed during the run: %s; start afresh with --force, or if its "
                   "values are the same, take %s for the result",
                   rb_message(), output->partial_path);
}
