/* A list of names in memory, for looking them up in any order. Zeros make an empty one. */
#pragma once

#include "base/list.h"
#include "io/names.h"

typedef struct {
    RB_LIST_OF(char) text; /* each name ends with a NUL */
    RB_LIST_OF(int64_t) starts;
} rb_name_table;

/* Free the table after a failure too. */
rb_status rb_name_table_load(rb_names *names, rb_name_table *table);
void rb_name_table_free(rb_name_table *table);

static inline const char *rb_name_in(const rb_name_table *table, int64_t index) {
    return table->text.items + table->starts.items[index];
}
