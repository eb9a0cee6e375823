/* Lists of names, such as a matrix's rows have. */
#ifndef RB_IO_NAMES_H
#define RB_IO_NAMES_H

#include "base/common.h"
#include "base/status.h"

/* Zeros make an empty list. */
typedef struct {
    char **items;
    int64_t count, room;
} rb_names;

rb_status rb_names_add(rb_names *names, const char *name);
void rb_names_free(rb_names *names);

/* Adds the strings of a dataset that rowblock wrote, if the file has it. */
rb_status rb_names_read(const char *path, const char *dataset, rb_names *names);

#endif
