/* Fails the CUDA or NCCL call that FAULT names on rank FAULT_RANK, from its call FAULT_AT on.
 * With FAULT=dead-gpu the GPU faults in that receive: NCCL takes the call, but nothing is sent. */
#include "next.h"

#include <cuda_runtime_api.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

static bool is_due(const char *call) {
    static atomic_long calls;
    const char *asked = getenv("FAULT"), *rank = getenv("FAULT_RANK"), *at = getenv("FAULT_AT");
    return asked && rank && at && strcmp(asked, call) == 0 &&
           strtol(rank, NULL, 10) == own_rank() && ++calls >= strtol(at, NULL, 10);
}

#define FAILING(error, function, ...) (is_due(#function) ? (error) : NEXT(function)(__VA_ARGS__))

cudaError_t cudaMalloc(void **memory, size_t bytes) {
    return FAILING(cudaErrorMemoryAllocation, cudaMalloc, memory, bytes);
}

cudaError_t cudaHostRegister(void *memory, size_t bytes, unsigned flags) {
    return FAILING(cudaErrorMemoryAllocation, cudaHostRegister, memory, bytes, flags);
}

static atomic_bool is_dead;

cudaError_t cudaStreamQuery(cudaStream_t stream) {
    return is_dead ? cudaErrorECCUncorrectable : NEXT(cudaStreamQuery)(stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    if (is_dead) return cudaErrorECCUncorrectable;
    return FAILING(cudaErrorECCUncorrectable, cudaStreamSynchronize, stream);
}

#ifdef HAVE_NCCL
#include <nccl.h>

ncclResult_t ncclCommInitRankConfig(ncclComm_t *made, int ranks, ncclUniqueId id, int rank,
                                    ncclConfig_t *config) {
    return FAILING(ncclSystemError, ncclCommInitRankConfig, made, ranks, id, rank, config);
}

ncclResult_t ncclSend(const void *from, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t ranks, cudaStream_t stream) {
    if (is_dead) return ncclSuccess;
    return FAILING(ncclSystemError, ncclSend, from, count, type, peer, ranks, stream);
}

ncclResult_t ncclRecv(void *to, size_t count, ncclDataType_t type, int peer, ncclComm_t ranks,
                      cudaStream_t stream) {
    if (is_due("dead-gpu")) is_dead = true;
    if (is_dead) return ncclSuccess;
    return FAILING(ncclSystemError, ncclRecv, to, count, type, peer, ranks, stream);
}
#endif
