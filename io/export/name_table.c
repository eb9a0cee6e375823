#include "io/export/name_table.h"

#include <string.h>

rb_status rb_name_table_load(rb_names *names, rb_name_table *table) {
    for (int64_t at = 0; at < names->count; at++) {
        const char *name;
        RB_TRY(names->get(names, at, &name));
        RB_TRY(rb_list_add(names->ctx, &table->starts, table->text.count));
        RB_TRY(rb_list_extend(names->ctx, &table->text, name, (int64_t)strlen(name) + 1));
    }
    return RB_OK;
}

void rb_name_table_free(rb_name_table *table) {
    rb_list_free(&table->text);
    rb_list_free(&table->starts);
}
