#include "io/text/writer.h"

#include "base/decimal.h"
#include "io/bands.h"
#include "io/file.h"
#include "io/text/row.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const rb_source *source;
    char separator;
    FILE *file;
    const char *path;
} writer;

static rb_status write_name(const writer *self, rb_names *names, int64_t index) {
    const char *name;
    RB_TRY(names->get(names, index, &name));
    fputs(rb_looks_like_formula(name) ? "\"'" : "\"", self->file);
    for (; *name; name++) {
        if (*name == '"') putc('"', self->file);
        putc(*name, self->file);
    }
    putc('"', self->file);
    return RB_OK;
}

static rb_status write_header(const writer *self, rb_names *names) {
    bool has_corner = self->source->names[RB_ROW_NAMES];
    if (has_corner) fputs("\"\"", self->file);
    for (int64_t col = 0; col < names->count; col++) {
        if (col > 0 || has_corner) putc(self->separator, self->file);
        RB_TRY(write_name(self, names, col));
    }
    putc('\n', self->file);
    return RB_OK;
}

/* The fewest digits that give the same half again. Whole ones are written out, since import holds
 * an integer to its every digit. */
static double shortest_half(double value) {
    for (int digits = 0; digits < 5 && value != floor(value); digits++) {
        char text[RB_DECIMAL_BYTES];
        snprintf(text, sizeof text, "%.*e", digits, value);
        if (rb_half_of(strtod(text, NULL)) == rb_half_of(value)) return strtod(text, NULL);
    }
    return value;
}

static char *print_value(char *to, rb_view values, int64_t at) {
    if (!rb_type_is_float(values.type)) {
        uint64_t whole = rb_load_whole(values.data, values.type, at);
        bool is_negative = rb_type_is_signed(values.type) && (int64_t)whole < 0;
        if (is_negative) *to++ = '-';
        return rb_print_whole(to, is_negative ? -whole : whole);
    }
    double value = rb_load(values.data, values.type, at);
    if (!isfinite(value)) return stpcpy(to, isnan(value) ? "NaN" : value > 0 ? "Inf" : "-Inf");
    if (values.type == RB_F32) return rb_print_float(to, (float)value);
    return rb_print_double(to, values.type == RB_F16 ? shortest_half(value) : value);
}

static rb_status write_band(void *context, rb_block place, rb_view values) {
    const writer *self = context;
    rb_names *names = self->source->names[RB_ROW_NAMES];
    for (int64_t row = 0; row < values.rows; row++) {
        char text[8192], *end = text;
        if (names && place.cols.first == 0) RB_TRY(write_name(self, names, place.rows.first + row));
        for (int64_t col = 0; col < values.cols; col++) {
            if (names || place.cols.first + col > 0) *end++ = self->separator;
            end = print_value(end, values, rb_view_at(values, row, col));
            if (text + sizeof text - end > RB_DECIMAL_BYTES + 2) continue;
            fwrite(text, 1, end - text, self->file);
            end = text;
        }
        if (rb_end(place.cols) == rb_source_seen(self->source).cols) *end++ = '\n';
        fwrite(text, 1, end - text, self->file);
        if (ferror(self->file)) return rb_fail_writing(self->path);
    }
    return RB_OK;
}

rb_status rb_table_write(const rb_source *source, char separator, FILE *file, const char *path) {
    writer self = {source, separator, file, path};
    if (source->names[RB_COL_NAMES]) RB_TRY(write_header(&self, source->names[RB_COL_NAMES]));
    return rb_visit_bands(source, RB_IN_ORDER, write_band, &self);
}
