#include "io/catalog.h"

#include "base/text.h"
#include "io/names.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void rb_entry_refuse(rb_entry *entry, const char *format, ...) {
    if (entry->refusal[0]) return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(entry->refusal, sizeof entry->refusal, format, arguments);
    va_end(arguments);
}

void rb_entry_explain(rb_entry *entry, const char *format, ...) {
    char text[sizeof entry->reading];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    rb_append(entry->reading, sizeof entry->reading, "%s%s", entry->reading[0] ? "; " : "", text);
}

bool rb_entry_is_names(const rb_entry *entry) {
    for (rb_name_list list = 0; list < RB_NAME_LISTS; list++)
        if (strcmp(basename(entry->name), rb_name_dataset(list)) == 0)
            return entry->shape.cols == 1;
    return false;
}

void rb_catalog_free(rb_catalog *catalog) {
    for (int64_t i = 0; i < catalog->count; i++) free(catalog->entries[i].name);
    free(catalog->entries);
    *catalog = (rb_catalog){0};
}
