/* What the library shares with the process that it is a guest in. */
#pragma once

#include "base/context.h"

/* What a job changes of its caller's. */
typedef struct {
    bool has_cuda_context;
    void *cuda_context; /* the calling thread's, which may be NULL */
} rb_caller_state;

rb_caller_state rb_caller_state_now(const rb_context *ctx);
void rb_caller_state_restore(rb_caller_state state);

/* Whether the environment turns on any of RB_CUBLAS_SWITCHES. */
bool rb_caller_loosens_cublas(void);
