/* Presents the GPU as an A100, so that a newer one runs the kernels for older cards. */
#include "next.h"

#include <cuda_runtime_api.h>

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) {
    cudaError_t error = NEXT(cudaDeviceGetAttribute)(value, attribute, device);
    if (attribute != cudaDevAttrComputeCapabilityMajor || *value < 8) return error;
    log_call("older", *value, 8);
    *value = 8;
    return error;
}
