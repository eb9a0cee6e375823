/* Stands in for cuda/ in a build without the CUDA Toolkit. */
#include "kernels/backend.h"

const rb_backend *rb_backend_cuda(void) {
    return NULL;
}

const char *rb_cuda_library(void) {
    return "no CUDA";
}

rb_status rb_cuda_list_gpus(rb_context *ctx, rb_gpu_list *list, const char **why_none) {
    (void)ctx;
    list->count = 0;
    *why_none = "this rowblock was built without the CUDA Toolkit";
    return RB_OK;
}

void *rb_cuda_thread_context(void) {
    return NULL;
}

void rb_cuda_set_thread_context(void *context) {
    (void)context;
}
