#include "api/caller.h"

#include "mpi/placement.h"

#include <stdlib.h>

/* The program has the process to itself, and a context that has run on the CPU leaves CUDA alone.
 */
rb_caller_state rb_caller_state_now(const rb_context *ctx) {
    if (!ctx->expects_more_jobs) return (rb_caller_state){0};
    bool is_on_cpu = ctx->placement && ctx->placement->device.backend->is_host;
    return (rb_caller_state){!is_on_cpu, is_on_cpu ? NULL : rb_cuda_thread_context(),
                             rb_cpu_blas_threads()};
}

void rb_caller_state_restore(rb_caller_state state) {
    if (state.has_cuda_context) rb_cuda_set_thread_context(state.cuda_context);
    if (state.blas_threads) rb_cpu_set_blas_threads(state.blas_threads);
}

bool rb_caller_loosens_cublas(void) {
    const char *const switches[] = {RB_CUBLAS_SWITCHES};
    for (int at = 0; at < RB_COUNT(switches); at++) {
        const char *value = getenv(switches[at]);
        if (value && strcmp(value, "0") != 0) return true;
    }
    return false;
}
