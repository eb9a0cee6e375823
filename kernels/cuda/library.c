#include "kernels/cuda/library.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

/* Gives the cause of a failure, or NULL. */
static const char *load(const char *file, const rb_library_call *calls) {
    if (!dlopen(file, RTLD_LAZY | RTLD_GLOBAL)) return dlerror();
    for (; calls->symbol; calls++) {
        void *address =
            dlsym(RTLD_DEFAULT, calls->symbol); /* so that preloaded tools see the calls */
        if (!address) return dlerror();
        memcpy(calls->pointer, &address, sizeof address);
    }
    return NULL;
}

rb_status rb_library_load(rb_context *ctx, const char *title, const char *file,
                          const rb_library_call *calls) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    const char *cause = load(file, calls);
    pthread_mutex_unlock(&lock);
    if (!cause) return RB_OK;
    return rb_fail(ctx,
                   "cannot load %s: %s; load the CUDA %d module, or add its libraries to "
                   "LD_LIBRARY_PATH",
                   title, cause, CUDART_VERSION / 1000);
}
