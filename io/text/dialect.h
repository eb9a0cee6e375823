/* How a text file lays its table out: what the user said, and a guess at the rest. */
#ifndef RB_IO_TEXT_DIALECT_H
#define RB_IO_TEXT_DIALECT_H

#include "base/common.h"
#include "base/status.h"

typedef enum { RB_GUESS, RB_YES, RB_NO } rb_answer;

/* Zeros leave everything to be guessed. */
typedef struct {
    char separator, mark; /* between cells, and before decimals */
    rb_answer header, names;
    enum { RB_UNSTATED_ROWS, RB_SKIP_ROWS, RB_KEEP_ROWS } empty_rows;
    int64_t cols;        /* of values */
    int64_t skip;        /* lines at the top */
    const char *missing; /* one more word for NaN */
    const char *encoding;
} rb_dialect;

/* Settles all but the mark, from the first rows. Fails where a guess could misread the file. */
rb_status rb_dialect_guess(const char *path, rb_dialect *dialect);

const char *rb_separator_name(char separator);

#endif
