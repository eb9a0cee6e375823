/* A growable array. A zeroed one is empty. */
#pragma once

#include "base/common.h"
#include "base/status.h"

typedef struct {
    void *items;
    int64_t count, room;
} rb_list;

#define RB_LIST_OF(type)                                                                           \
    union {                                                                                        \
        rb_list any;                                                                               \
        struct {                                                                                   \
            __typeof__(type) *items;                                                               \
            int64_t count, room;                                                                   \
        };                                                                                         \
    }

#define rb_list_extend(ctx, list, from, count)                                                     \
    rb_list_append(ctx, &(list)->any, from, count, sizeof *(list)->items)
#define rb_list_add(ctx, list, ...)                                                                \
    rb_list_extend(ctx, list, ((__typeof__(*(list)->items)[]){__VA_ARGS__}), 1)
#define rb_list_free(list) rb_list_release(&(list)->any)

/* With no `from`, the new items are left unset. */
rb_status rb_list_append(rb_context *ctx, rb_list *list, const void *from, int64_t count,
                         size_t item_bytes);
void rb_list_release(rb_list *list);
