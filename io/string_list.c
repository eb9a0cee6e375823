#include "io/string_list.h"

#include <stdlib.h>
#include <string.h>

rb_status rb_strings_add(rb_context *ctx, rb_strings *strings, const char *text,
                         int64_t most_bytes) {
    RB_TRY(rb_list_add(ctx, strings, NULL));
    char *copy = strings->items[strings->count - 1] = strndup(text, most_bytes);
    return copy ? RB_OK : rb_fail(ctx, "out of host memory");
}

void rb_strings_free(rb_strings *strings) {
    for (int64_t at = 0; at < strings->count; at++) free(strings->items[at]);
    rb_list_free(strings);
}
