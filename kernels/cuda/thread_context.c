/* These go to the driver, since the runtime's cudaSetDevice() would start a GPU that is not in use.
 */
#include "kernels/backend.h"

#include <cuda.h>
#include <dlfcn.h>

/* Leaves `pointer` alone if nobody has loaded the driver. */
static void find_in_driver(const char *symbol, void *pointer) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!driver) return;
    void *address = dlsym(driver, symbol);
    memcpy(pointer, &address, sizeof address);
    dlclose(driver);
}

void *rb_cuda_thread_context(void) {
    __typeof__(cuCtxGetCurrent) *get = NULL;
    CUcontext context;
    find_in_driver("cuCtxGetCurrent", &get);
    return get && get(&context) == CUDA_SUCCESS ? context : NULL;
}

void rb_cuda_set_thread_context(void *context) {
    __typeof__(cuCtxSetCurrent) *set = NULL;
    find_in_driver("cuCtxSetCurrent", &set);
    if (set) (void)set(context);
}
