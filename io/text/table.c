#include "io/text/table.h"

#include "base/log.h"
#include "base/progress.h"
#include "base/text.h"
#include "io/file.h"
#include "io/raw_source.h"
#include "io/text/name_spool.h"
#include "io/text/number.h"

#include <fcntl.h>
#include <stdlib.h>

typedef struct {
    rb_dialect dialect;
    rb_type type;
    const char *beside;
    bool has_names;
    rb_lines lines;
    rb_row row;

    FILE *scratch;
    void *values; /* of one row */
    rb_names *names[RB_NAME_LISTS];
    int64_t rows;
    int64_t blank_lines;          /* since the last row */
    int64_t empty_rows, comments; /* that might have been meant as rows */
    char doubt[RB_MESSAGE_BYTES]; /* about the mark, until a cell settles it */
} table;

/* Starts a message about a cell of the current row. */
static const char *about(const table *self, int64_t at) {
    rb_cell cell = rb_row_cell(&self->row, at);
    rb_set_message("%s:%" PRId64 ": '%.*s%s' in column %" PRId64, self->lines.path,
                   self->lines.number, (int)rb_min(cell.length, 60), cell.text,
                   cell.length > 60 ? "..." : "", at + 1);
    return rb_message();
}

static rb_status fail_text(const table *self, int64_t at) {
    rb_cell cell = rb_row_cell(&self->row, at);
    int64_t plain = 0;
    while (plain < cell.length && strchr("0123456789+-.,' \u00a0\u202f", cell.text[plain])) plain++;
    if (plain == cell.length && plain > 4)
        return rb_fail(
            "%s is no number; save the table without thousands separators, or if these are "
            "several numbers, give --separator",
            about(self, at));
    return rb_fail(
        "%s is no number; %s%s--missing WORD reads a word as NaN%s", about(self, at),
        self->rows == 0 && self->dialect.header == RB_NO ? "--header yes takes this row for names, "
                                                         : "",
        at == 0 && self->dialect.cols > 1 ? "--names yes takes this column for names, " : "",
        at > 0 && self->rows == 0 ? ", and a column of text has to be the first, or be cut out"
                                  : "");
}

static const char *mark_name(char mark) {
    return mark == '.' ? "point" : "comma";
}

/* 1,234 is a thousand times more to some than to others. Semicolons hint at decimal commas. */
static rb_status note_mark(table *self, int64_t at, char mark) {
    rb_dialect *dialect = &self->dialect;
    if (dialect->mark && dialect->mark != mark)
        return rb_fail(
            "%s has a %s, but the decimal mark of this table is a %s; save it with one kind and "
            "no thousands separators, or check --decimal",
            about(self, at), mark_name(mark), mark_name(dialect->mark));
    bool is_expected = (mark == ',') == (dialect->separator == ';');
    if (is_expected || !rb_cell_may_be_grouped(rb_row_cell(&self->row, at)))
        self->doubt[0] = '\0';
    else if (!dialect->mark)
        snprintf(self->doubt, sizeof self->doubt,
                 "%s may have a decimal %s or a thousands separator; add --decimal %s, or save the "
                 "table without thousands separators",
                 about(self, at), mark_name(mark), mark_name(mark));
    dialect->mark = mark;
    return RB_OK;
}

static rb_status take_name(table *self, rb_name_list list, int64_t at) {
    rb_cell cell = rb_row_cell(&self->row, at);
    int64_t length = cell.length - (cell.length > 0 && *cell.text == '\'');
    for (int64_t byte = 0; cell.length > RB_MOST_NAME_BYTES && cell.is_quoted && byte < cell.length;
         byte++)
        if (cell.text[byte] == '"') length--, byte++;
    if (length > RB_MOST_NAME_BYTES)
        return rb_fail("%s is too long for a name, which has at most %d bytes; check --separator",
                       about(self, at), RB_MOST_NAME_BYTES);
    if (!self->names[list]) RB_TRY(rb_name_spool_open(self->beside, &self->names[list]));
    return rb_name_spool_add(self->names[list], cell);
}

static rb_status fail_ragged(const table *self, int64_t width) {
    const rb_row *row = &self->row;
    return rb_fail("%s:%" PRId64 ": this row has %s and the table has %" PRId64
                   ", so column %" PRId64 " is %s; mend the row, or begin it with # to leave it "
                   "out, or check --header, --skip, --cols and "
                   "--separator (%s)",
                   self->lines.path, self->lines.number,
                   rb_count_text(row->count < width ? row->count : row->used, "cell").text, width,
                   rb_min(row->count, width) + 1, row->count < width ? "missing" : "one too many",
                   rb_separator_name(row->separator));
}

static rb_status take_header(table *self) {
    const rb_row *row = &self->row;
    int64_t cols = self->dialect.cols;
    bool has_corner = self->has_names &&
                      (row->used > cols || (row->count > cols && rb_row_cell(row, 0).length == 0));
    if (row->count < cols || row->used > cols + has_corner)
        return fail_ragged(self, cols + self->has_names);
    for (int64_t col = 0; col < cols; col++)
        RB_TRY(take_name(self, RB_COL_NAMES, col + has_corner));
    return RB_OK;
}

static rb_status take_values(table *self) {
    const rb_dialect *dialect = &self->dialect;
    int64_t width = dialect->cols + self->has_names;
    if (self->row.count < width || self->row.used > width) return fail_ragged(self, width);
    if (self->has_names) RB_TRY(take_name(self, RB_ROW_NAMES, 0));
    for (int64_t at = self->has_names; at < width; at++) {
        rb_cell_reading reading = rb_cell_read(rb_row_cell(&self->row, at), dialect->missing,
                                               self->type, self->values, at - self->has_names);
        if (reading.kind == RB_CELL_TEXT) return fail_text(self, at);
        if (reading.kind == RB_CELL_MISFIT)
            return rb_fail("%s is a value that %s cannot hold; choose another --dtype",
                           about(self, at), rb_type_name(self->type));
        if (reading.mark && (reading.mark != dialect->mark || self->doubt[0]))
            RB_TRY(note_mark(self, at, reading.mark));
    }
    self->rows++;
    if (width == 1 && self->rows > 1) self->empty_rows += self->blank_lines;
    self->blank_lines = 0;
    size_t written = fwrite(self->values, rb_type_size(self->type), dialect->cols, self->scratch);
    return (int64_t)written == dialect->cols ? RB_OK : rb_fail_writing(self->beside);
}

/* A row whose name begins with # must not vanish. */
static rb_status check_comment(table *self) {
    const rb_row *row = &self->row;
    rb_cell first = rb_row_cell(row, 0);
    if (row->used != self->dialect.cols + self->has_names || row->used < 2) return RB_OK;
    double value;
    for (int64_t at = 1; at < row->used; at++)
        if (rb_cell_read(rb_row_cell(row, at), self->dialect.missing, RB_F64, &value, 0).kind ==
            RB_CELL_TEXT)
            return RB_OK;
    self->comments++;
    if (!self->has_names || first.length < 2 || first.text[1] == ' ') return RB_OK;
    return rb_fail(
        "%s could be a name or begin a comment; put a name in quotes, or a space after the #",
        about(self, 0));
}

static rb_status take_line(table *self) {
    rb_row *row = &self->row;
    if (self->lines.number <= self->dialect.skip && self->lines.text[0] != '#') return RB_OK;
    RB_TRY(rb_row_split(row, &self->lines));
    if (self->dialect.header == RB_YES && self->lines.number == self->dialect.skip + 1) {
        if (row->is_comment) RB_TRY(rb_row_split_comment(row, &self->lines));
        return take_header(self);
    }
    if (row->is_comment) return check_comment(self);
    if (self->lines.number <= self->dialect.skip) return RB_OK;
    if (row->used > 0) return take_values(self);
    ++*(row->count > 1 ? &self->empty_rows : &self->blank_lines);
    return RB_OK;
}

static rb_status take_lines(table *self) {
    rb_progress progress = rb_progress_start();
    rb_status status;
    int64_t bytes = 0;
    while ((status = rb_lines_next(&self->lines)) == RB_OK && self->lines.text &&
           (status = take_line(self)) == RB_OK) {
        if ((bytes += self->lines.length + 1) < RB_MIB) continue;
        rb_progress_show(&progress, rb_lines_progress(&self->lines));
        bytes = 0;
    }
    rb_progress_end(&progress);
    return status == RB_OK && self->doubt[0] ? rb_fail("%s", self->doubt) : status;
}

static void tell_guesses(const table *self) {
    const rb_dialect *dialect = &self->dialect;
    const char *separator = rb_separator_name(dialect->separator);
    rb_note("read %s with %s%s, %s, and %s%s", self->lines.path,
            dialect->cols + self->has_names == 1 ? "one cell in a row"
                                                 : rb_text_of("%ss between cells", separator).text,
            dialect->mark == ',' ? ", decimal commas" : "",
            dialect->header == RB_YES ? "a header" : "no header",
            self->has_names ? "names in column 1" : "no row names",
            dialect->skip ? rb_text_of(", from line %" PRId64 " on", dialect->skip + 1).text : "");
    if (self->empty_rows)
        rb_warn("left out %s; if their values are missing, write NA in a cell of each",
                rb_count_text(self->empty_rows, "empty row").text);
    if (self->comments)
        rb_warn("left out %s with numbers, as wide as the table; if they are rows, remove the #",
                rb_count_text(self->comments, "comment").text);
}

static rb_status read_table(table *self, const char *path, rb_source **source) {
    RB_TRY(rb_dialect_guess(path, &self->dialect));
    self->has_names = self->dialect.names == RB_YES;
    self->row.separator = self->dialect.separator;
    self->values = malloc(self->dialect.cols * rb_type_size(self->type));
    if (!self->values) return rb_fail("out of host memory");
    RB_TRY(rb_scratch_stream(self->beside, &self->scratch));
    RB_TRY(rb_lines_open(path, self->dialect.encoding, &self->lines));
    RB_TRY(take_lines(self));
    int descriptor =
        fflush(self->scratch) == 0 ? fcntl(fileno(self->scratch), F_DUPFD_CLOEXEC, 0) : -1;
    if (descriptor < 0) return rb_fail_writing(self->beside);
    RB_TRY(rb_raw_source_of(descriptor, path,
                            (rb_raw_layout){0, self->type, {self->rows, self->dialect.cols}},
                            source));
    memcpy((*source)->names, self->names, sizeof self->names);
    tell_guesses(self);
    return RB_OK;
}

rb_status rb_table_read(const char *path, rb_dialect dialect, rb_type type, const char *beside,
                        rb_source **source) {
    table self = {dialect, type, beside};
    rb_status status = read_table(&self, path, source);
    for (rb_name_list list = 0; list < RB_NAME_LISTS && status != RB_OK; list++)
        rb_names_close(self.names[list]);
    if (self.scratch) fclose(self.scratch);
    free(self.values);
    rb_row_free(&self.row);
    rb_lines_close(&self.lines);
    return status;
}
