/* The exchange over NCCL. Private to mpi/; exchange.h describes each call. */
#pragma once

#include "mpi/exchange.h"

typedef struct {
    rb_status (*open)(rb_exchange *exchange);
    void (*close)(rb_exchange *exchange);
    rb_status (*broadcast)(rb_exchange *exchange, rb_view to, void *from_root, int root);
    rb_status (*reduce)(rb_exchange *exchange, rb_view tile, int root);
} rb_nccl_calls;

/* NULL in a build without NCCL. */
const rb_nccl_calls *rb_nccl(void);
