#include "io/string_list.h"

#include <stdlib.h>
#include <string.h>

rb_status rb_strings_add(rb_strings *strings, const char *text, int64_t most_bytes) {
    if (strings->count == strings->room) {
        char **items = realloc(strings->items, (2 * strings->room + 16) * sizeof *items);
        if (!items) return rb_fail("out of host memory");
        strings->items = items;
        strings->room = 2 * strings->room + 16;
    }
    strings->items[strings->count] = strndup(text, most_bytes);
    return strings->items[strings->count++] ? RB_OK : rb_fail("out of host memory");
}

void rb_strings_free(rb_strings *strings) {
    for (int64_t at = 0; at < strings->count; at++) free(strings->items[at]);
    free(strings->items);
    *strings = (rb_strings){0};
}
