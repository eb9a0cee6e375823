/* Writes a source as a table of text, with its names. */
#ifndef RB_IO_TEXT_WRITER_H
#define RB_IO_TEXT_WRITER_H

#include "io/source.h"

#include <stdio.h>

/* `path` names the file in messages. */
rb_status rb_table_write(const rb_source *source, char separator, FILE *file, const char *path);

#endif
