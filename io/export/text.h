/* Writes a source as a table of text, with its names. */
#pragma once

#include "io/export/pair_list.h"
#include "io/source.h"

#include <stdio.h>

typedef struct {
    char separator;
    FILE *file;
    const char *path; /* for messages */
} rb_text_sink;

rb_status rb_table_write(const rb_source *source, rb_text_sink to);

/* A header, and then a line for each pair: its two rows, their names, and its values. */
rb_status rb_pair_list_write(const rb_pair_list *list, rb_text_sink to);
