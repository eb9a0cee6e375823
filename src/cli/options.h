/* Options as tables, from which both the parser and --help work. */
#pragma once

#include "base/text.h"
#include "cli/console.h"
#include "cli/process.h"

typedef struct rb_option rb_option;

/* Stores `text` in the option's target, or fails with a usage error. `text` is NULL for a flag. */
typedef rb_status rb_parser(const rb_option *option, const char *text);

struct rb_option {
    const char *name;  /* "--alpha"; NULL ends a table */
    const char *value; /* what --help calls its value; NULL for a flag; "a|b" for a choice */
    rb_parser *parse;
    void *target;
    const char *help;
    bool *given; /* set when the option appears, if not NULL */
};

rb_parser rb_parse_flag;     /* bool */
rb_parser rb_parse_path;     /* const char * */
rb_parser rb_parse_real;     /* double, finite */
rb_parser rb_parse_count;    /* int, from 1 to about a million */
rb_parser rb_parse_threads;  /* int, from 1 to 1024 */
rb_parser rb_parse_size;     /* int64_t bytes, from 512M or 8G */
rb_parser rb_parse_choice;   /* an enum or an int: the place of the word in `value` */
rb_parser rb_parse_word;     /* const char *, which the library checks */
rb_parser rb_parse_matrix;   /* rb_matrix: a file */
rb_parser rb_parse_type;     /* rb_type, one of those in `value` */
rb_parser rb_parse_block;    /* two ints, as in rb_threads */
rb_parser rb_parse_gpus;     /* rb_gpu_request */
rb_parser rb_parse_quiet;    /* no target */
rb_parser rb_parse_encoding; /* const char *: a name that iconv knows */

#define RB_ENCODING_OPTION(target)                                                                 \
    { "--encoding", "NAME", rb_parse_encoding, target, "of text files, such as cp1252 (UTF-8)" }

#define RB_FLATTEN_OPTION(target)                                                                  \
    {                                                                                              \
        "--flatten", NULL, rb_parse_flag, target,                                                  \
            "read 3 or more axes as a row for each index of the first"                             \
    }

#define RB_BY_POSITION_OPTION(target)                                                              \
    {                                                                                              \
        "--by-position", NULL, rb_parse_flag, target,                                              \
            "match rows and columns by place, whatever their names or grids"                       \
    }

/* Fails with "--name takes <what>, not <text>". */
rb_status rb_fail_value(const rb_option *option, const char *text, const char *what);

/* Applies the options among `arguments`, and moves the operands to the front of that array.
 * `tables` ends with NULL. */
rb_status rb_options_parse(const rb_option *const *tables, int count, char **arguments,
                           int *operand_count);

void rb_option_print(const rb_option *option);
