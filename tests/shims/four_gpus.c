/* Presents GPU 0 as four cards, of which card 2 is the fastest, and logs the card that is current
 * on the calling thread for each call that does work. As in CUDA, a new thread starts on device 0.
 */
#include "next.h"

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

enum { CARDS = 4, FASTEST = 2 };

static int cards[CARDS] = {0, 1, 2, 3}, visible = CARDS;
static _Thread_local int current;

__attribute__((constructor)) static void apply_visible_devices(void) {
    char *list = getenv("SHIM_VISIBLE_DEVICES");
    if (!list) return;
    for (visible = 0; *list && visible < CARDS; list += *list == ',')
        cards[visible++] = (int)strtol(list, &list, 10);
}

static int is_valid(int device) {
    return device >= 0 && device < visible;
}

cudaError_t cudaGetDeviceCount(int *count) {
    cudaError_t error = NEXT(cudaGetDeviceCount)(count);
    *count = visible;
    return error;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *card, int device) {
    if (!is_valid(device)) return cudaErrorInvalidDevice;
    cudaError_t error = NEXT(cudaGetDeviceProperties)(card, 0);
    card->uuid.bytes[15] = (char)cards[device];
    if (cards[device] == FASTEST) card->multiProcessorCount++;
    return error;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) {
    return is_valid(device) ? NEXT(cudaDeviceGetAttribute)(value, attribute, 0)
                            : cudaErrorInvalidDevice;
}

cudaError_t cudaInitDevice(int device, unsigned device_flags, unsigned flags) {
    if (!is_valid(device)) return cudaErrorInvalidDevice;
    log_call("cudaInitDevice", cards[device], 0);
    return NEXT(cudaInitDevice)(0, device_flags, flags);
}

cudaError_t cudaSetDevice(int device) {
    if (!is_valid(device)) return cudaErrorInvalidDevice;
    current = device;
    return NEXT(cudaSetDevice)(0);
}

#define LOGGED(function, ...) (log_call(#function, cards[current], 0), NEXT(function)(__VA_ARGS__))

cudaError_t cudaMalloc(void **memory, size_t bytes) {
    return LOGGED(cudaMalloc, memory, bytes);
}

cudaError_t cudaHostRegister(void *memory, size_t bytes, unsigned flags) {
    return LOGGED(cudaHostRegister, memory, bytes, flags);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    return LOGGED(cudaStreamCreateWithFlags, stream, flags);
}

/* Every copy ends with this. */
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return LOGGED(cudaStreamSynchronize, stream);
}

/* Every kernel launch is followed by this. */
cudaError_t cudaGetLastError(void) {
    log_call("launch", cards[current], 0);
    return NEXT(cudaGetLastError)();
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    return LOGGED(cublasCreate, handle);
}

/* Every cuBLASLt product starts with this. */
cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *product, cublasComputeType_t compute,
                                        cudaDataType_t scale) {
    return LOGGED(cublasLtMatmulDescCreate, product, compute, scale);
}
