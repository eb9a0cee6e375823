#include "kernels/cuda/blas_library.h"

#include "base/text.h"

rb_cublas_calls rb_cublas;

rb_status rb_cublas_load(void) {
#define CALL(name) RB_LIBRARY_CALL(rb_cublas, name)
    static const rb_library_call calls[] = {RB_FOR_EACH_CUBLAS_CALL(CALL){0}};
    /* This brings cuBLASLt along. */
    return rb_library_load("cuBLAS", rb_text_of("libcublas.so.%d", CUBLAS_VER_MAJOR).text, calls);
}
