/* Stands in for exchange_nccl.c in a build without NCCL. */
#include "mpi/exchange.h"

const char *rb_nccl_library(void) {
    return NULL;
}

const rb_nccl_calls *rb_nccl(void) {
    return NULL;
}
