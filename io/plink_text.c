#include "io/plink_text.h"

#include "base/text.h"
#include "io/text/lines.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Both files have six, but PLINK lets one be left out. */
enum { LEAST_FIELDS = 5 };

typedef struct {
    const char *text;
    int64_t length;
} field;

static rb_status open_lines(const char *path, rb_lines *lines) {
    if (access(path, R_OK) == 0) return rb_lines_open(path, NULL, lines);
    return rb_fail("cannot open %s: %s; a .bed needs its .bim and its .fam beside it", path,
                   strerror(errno));
}

/* Skips blank lines. After the last line, lines->text is NULL. */
static rb_status next_fields(rb_lines *lines, field *fields) {
    int count = 0;
    while (count == 0) {
        RB_TRY(rb_lines_next(lines));
        if (!lines->text) return RB_OK;
        for (const char *rest = lines->text; count < LEAST_FIELDS; rest += fields[count++].length) {
            rest += strspn(rest, " \t");
            fields[count] = (field){rest, (int64_t)strcspn(rest, " \t\r\n")};
            if (fields[count].length == 0) break;
        }
    }
    if (count < LEAST_FIELDS)
        return rb_fail("%s:%" PRId64
                       ": this line has %s, but should have 6, with tabs or spaces between",
                       lines->path, lines->number, rb_count_text(count, "field").text);
    if (rb_max(fields[0].length, fields[1].length) <= RB_MOST_NAME_BYTES) return RB_OK;
    return rb_fail("%s:%" PRId64 ": a name has at most %d bytes; is this the right file?",
                   lines->path, lines->number, RB_MOST_NAME_BYTES);
}

static rb_status add_variant(rb_stretches *stretches, field chromosome) {
    rb_strings *names = &stretches->chromosomes;
    const char *last = names->count ? names->items[names->count - 1] : "";
    if (strncmp(last, chromosome.text, chromosome.length) != 0 || last[chromosome.length]) {
        RB_TRY(rb_strings_add(names, chromosome.text, chromosome.length));
        int64_t *ends = realloc(stretches->ends, names->room * sizeof *ends);
        if (!ends) return rb_fail("out of host memory");
        stretches->ends = ends;
    }
    stretches->ends[names->count - 1] = ++stretches->variants;
    return RB_OK;
}

/* `stretches` is NULL for a .fam. */
static rb_status read_all(rb_lines *lines, int64_t *count, rb_stretches *stretches) {
    for (*count = 0;; ++*count) {
        field fields[LEAST_FIELDS];
        RB_TRY(next_fields(lines, fields));
        if (!lines->text) return RB_OK;
        if (stretches) RB_TRY(add_variant(stretches, fields[0]));
    }
}

static rb_status read_file(const char *path, int64_t *count, rb_stretches *stretches) {
    rb_lines lines = {0};
    rb_status status = open_lines(path, &lines);
    if (status == RB_OK) status = read_all(&lines, count, stretches);
    rb_lines_close(&lines);
    return status;
}

rb_status rb_count_fam(const char *path, int64_t *samples) {
    return read_file(path, samples, NULL);
}

rb_status rb_read_bim(const char *path, rb_stretches *stretches) {
    int64_t count;
    return read_file(path, &count, stretches);
}

void rb_stretches_free(rb_stretches *stretches) {
    rb_strings_free(&stretches->chromosomes);
    free(stretches->ends);
}

typedef struct {
    rb_names names;
    const char *path;
    rb_plink_field field;
    rb_lines lines; /* open only while names are being read, since there may be many files */
    int64_t next;
    char *name;
} plink_names;

static rb_status get(rb_names *names, int64_t index, const char **name) {
    plink_names *self = (plink_names *)names;
    if (!self->lines.text || index < self->next) {
        rb_lines_close(&self->lines);
        self->next = 0;
        RB_TRY(open_lines(self->path, &self->lines));
    }
    field fields[LEAST_FIELDS];
    do {
        RB_TRY(next_fields(&self->lines, fields));
        if (!self->lines.text) return rb_fail("%s changed during the run; start again", self->path);
    } while (self->next++ < index);
    free(self->name);
    *name = self->name = strndup(fields[self->field].text, fields[self->field].length);
    if (self->next == names->count) rb_lines_close(&self->lines);
    return self->name ? RB_OK : rb_fail("out of host memory");
}

static void close_names(rb_names *names) {
    plink_names *self = (plink_names *)names;
    rb_lines_close(&self->lines);
    free(self->name);
    free(self);
}

rb_status rb_plink_names(const char *path, rb_plink_field field_number, int64_t count,
                         rb_names **names) {
    plink_names *self = malloc(sizeof *self);
    if (!self) return rb_fail("out of host memory");
    *self = (plink_names){{count, get, close_names}, path, field_number};
    *names = &self->names;
    return RB_OK;
}
