#include "base/list.h"

#include <stdlib.h>
#include <string.h>

rb_status rb_list_append(rb_context *ctx, rb_list *list, const void *from, int64_t count,
                         size_t item_bytes) {
    if (count == 0) return RB_OK;
    if (list->count + count > list->room) {
        int64_t room = rb_max(2 * list->room, list->count + count + 15);
        void *items = realloc(list->items, room * item_bytes);
        if (!items) return rb_fail(ctx, "out of host memory");
        *list = (rb_list){items, list->count, room};
    }
    if (from) memcpy((char *)list->items + list->count * item_bytes, from, count * item_bytes);
    list->count += count;
    return RB_OK;
}

void rb_list_release(rb_list *list) {
    free(list->items);
    *list = (rb_list){0};
}
