#include "api/caller.h"

#include "mpi/placement.h"

#include <stdlib.h>

/* The program has the process to itself, and a context that has run on the CPU leaves CUDA alone.
 */
rb_caller_state rb_caller_state_now(const rb_context *ctx) {
    if (!ctx->expects_more_jobs) return (rb_caller_state){0};
    bool is_on_cpu = ctx->placement && ctx->placement->device.backend->is_host;
    return (rb_caller_state){!is_on_cpu, is_on_cpu ? NULL : rb_cuda_thread_context()};
}

void rb_caller_state_restore(rb_caller_state state) {
    if (state.has_cuda_context) rb_cuda_set_thread_context(state.cuda_context);
}

bool rb_caller_loosens_cublas(void) {
    const char *const switches[] = {RB_CUBLAS_SWITCHES};
    for (int at = 0; at < RB_COUNT(switches); at++) {
        const char *value = getenv(switches[at]);
        if (value && strcmp(value, "0") != 0) return true;
    }
    return false;
}
