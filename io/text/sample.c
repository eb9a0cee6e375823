#include "io/text/sample.h"

#include <math.h>

enum { ENOUGH_BYTES = 4 << 20, LEAST_ROWS = 5 };

static rb_cell_reading classify(rb_cell cell, const rb_dialect *dialect, double *value) {
    *value = NAN;
    rb_cell_reading reading = rb_cell_read(cell, dialect->missing, RB_F64, value, 0);
    if (reading.kind == RB_CELL_MISFIT) reading.kind = RB_CELL_NUMBER;
    return reading;
}

static bool holds_numbers(rb_cell cell, const rb_dialect *dialect) {
    double value;
    for (int64_t start = 0, end = 0; start < cell.length; start = ++end) {
        while (end < cell.length && cell.text[end] != ' ' && cell.text[end] != '\t') end++;
        if (classify((rb_cell){cell.text + start, end - start}, dialect, &value).kind ==
            RB_CELL_TEXT)
            return false;
    }
    return true;
}

static rb_sampled_row summarise(const rb_row *row, int64_t line, const rb_dialect *dialect) {
    rb_sampled_row summary = {line, row->count, row->used, .rest.count_up = row->used > 1};
    rb_cell first = rb_row_cell(row, 0);
    summary.first.kind = classify(first, dialect, &summary.first.value).kind;
    summary.first.is_empty = first.length == 0;
    summary.first.is_quoted = first.is_quoted;
    summary.first.is_no_name = summary.first.kind == RB_CELL_TEXT && !first.is_quoted &&
                               (*first.text == '"' || holds_numbers(first, dialect));
    for (int64_t at = 1; at < row->used; at++) {
        double value;
        rb_cell_reading reading = classify(rb_row_cell(row, at), dialect, &value);
        summary.rest.numbers += reading.kind == RB_CELL_NUMBER;
        summary.rest.texts += reading.kind == RB_CELL_TEXT;
        summary.rest.quoted += rb_row_cell(row, at).is_quoted;
        summary.rest.fractions += reading.mark && value != floor(value);
        summary.rest.largest = fmax(summary.rest.largest, fabs(value));
        if (at == 1) summary.rest.start = value;
        summary.rest.count_up &= !reading.mark && value == summary.rest.start + (double)(at - 1);
    }
    return summary;
}

static rb_status read_rows(rb_lines *lines, rb_row *row, const rb_dialect *dialect,
                           rb_sample *sample) {
    for (int64_t bytes = 0; sample->count < (bytes < ENOUGH_BYTES ? RB_SAMPLE_ROWS : LEAST_ROWS);) {
        RB_TRY(rb_lines_next(lines));
        if (!lines->text) break;
        if (lines->number <= dialect->skip) continue;
        RB_TRY(rb_row_split(row, lines));
        if (row->is_comment && sample->count == 0) {
            RB_TRY(rb_row_split_comment(row, lines));
            if (row->used > 0) sample->comment = summarise(row, lines->number, dialect);
        }
        if (row->is_comment || row->used == 0) continue;
        sample->rows[sample->count++] = summarise(row, lines->number, dialect);
        bytes += lines->length;
    }
    return RB_OK;
}

rb_status rb_sample_read(const char *path, const rb_dialect *dialect, rb_sample *sample) {
    rb_lines lines;
    rb_row row = {dialect->separator};
    sample->count = 0;
    sample->comment.line = 0;
    rb_status status = rb_lines_open(path, dialect->encoding, &lines);
    if (status == RB_OK) status = read_rows(&lines, &row, dialect, sample);
    rb_lines_close(&lines);
    rb_row_free(&row);
    return status;
}
