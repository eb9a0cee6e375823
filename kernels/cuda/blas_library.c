#include "kernels/cuda/blas_library.h"

#include "base/text.h"

#include <dlfcn.h>
#include <pthread.h>

rb_cublas_calls rb_cublas;

static char failure[RB_MESSAGE_BYTES];

static void *find(const char *symbol) {
    void *address = dlsym(RTLD_DEFAULT, symbol); /* so that preloaded tools see the calls */
    if (!address) rb_append(failure, sizeof failure, "%s is missing. ", symbol);
    return address;
}

/* Two steps, since the header renames some calls with macros. */
#define TEXT_OF(symbol) #symbol
#define FIND(name) rb_cublas.name = __extension__(__typeof__(name) *) find(TEXT_OF(name));

static void load_once(void) {
    /* This brings cuBLASLt along. */
    if (!dlopen(rb_text_of("libcublas.so.%d", CUBLAS_VER_MAJOR).text, RTLD_LAZY | RTLD_GLOBAL)) {
        rb_append(failure, sizeof failure, "%s", dlerror());
        return;
    }
    RB_FOR_EACH_CUBLAS_CALL(FIND)
}

rb_status rb_cublas_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    if (!failure[0]) return RB_OK;
    return rb_fail("cannot load cuBLAS: %s; load the CUDA %d module, or add its libraries to "
                   "LD_LIBRARY_PATH",
                   failure, CUBLAS_VER_MAJOR);
}
