#include "io/plink_text.h"

#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Both files have six, but PLINK lets one be left out. */
enum { LEAST_FIELDS = 5, MOST_NAME_BYTES = 16000 };

typedef rb_status line_taker(char *const *fields, void *into);

static rb_status take_line(const char *path, int64_t number, char *line, line_taker *take,
                           void *into) {
    char *fields[LEAST_FIELDS], *rest;
    int count = 0;
    if (number == 1 && strncmp(line, "\xef\xbb\xbf", 3) == 0) line += 3;
    while (count < LEAST_FIELDS &&
           (fields[count] = strtok_r(count ? NULL : line, " \t\r\n", &rest)))
        count++;
    if (count == 0) return RB_OK;
    if (count < LEAST_FIELDS)
        return rb_fail("%s:%" PRId64
                       ": this line has %s, but should have 6, with tabs or spaces between",
                       path, number, rb_count_text(count, "field").text);
    if (strlen(fields[0]) > MOST_NAME_BYTES || strlen(fields[1]) > MOST_NAME_BYTES)
        return rb_fail("%s:%" PRId64 ": a name has at most %d bytes; is this the right file?", path,
                       number, MOST_NAME_BYTES);
    return take(fields, into);
}

static rb_status read_lines(const char *path, line_taker *take, void *into) {
    FILE *file = fopen(path, "re");
    if (!file)
        return rb_fail("cannot open %s: %s; a .bed needs its .bim and its .fam beside it", path,
                       strerror(errno));
    char *line = NULL;
    size_t room = 0;
    rb_status status = RB_OK;
    for (int64_t number = 1; status == RB_OK && getline(&line, &room, file) >= 0; number++)
        status = take_line(path, number, line, take, into);
    if (status == RB_OK && !feof(file))
        status = rb_fail("cannot read %s: %s; check the file", path, strerror(errno));
    free(line);
    fclose(file);
    return status;
}

static rb_status take_sample(char *const *fields, void *into) {
    rb_names *const *lists = into;
    RB_TRY(rb_names_add(lists[0], fields[0]));
    return rb_names_add(lists[1], fields[1]);
}

rb_status rb_read_fam(const char *path, rb_names *families, rb_names *individuals) {
    return read_lines(path, take_sample, (rb_names *[]){families, individuals});
}

static rb_status take_variant(char *const *fields, void *into) {
    rb_stretches *stretches = into;
    rb_names *names = &stretches->chromosomes;
    if (names->count == 0 || strcmp(names->items[names->count - 1], fields[0]) != 0) {
        RB_TRY(rb_names_add(names, fields[0]));
        int64_t *ends = realloc(stretches->ends, names->room * sizeof *ends);
        if (!ends) return rb_fail("out of host memory");
        stretches->ends = ends;
    }
    stretches->ends[names->count - 1] = ++stretches->variants;
    return RB_OK;
}

rb_status rb_read_bim(const char *path, rb_stretches *stretches) {
    return read_lines(path, take_variant, stretches);
}
