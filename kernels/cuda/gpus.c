/* Which GPUs this process can see. */
#include "kernels/cuda/cuda.h"

#include "base/text.h"
#include "kernels/gpu_rates.h"

#include <stdio.h>
#include <stdlib.h>

const char *rb_cuda_library(void) {
    return "CUDA " RB_CUDA_VERSION;
}

static rb_status estimate_rates(rb_context *ctx, int index, const struct cudaDeviceProp *card,
                                rb_rates *rates) {
    int kilohertz, f64_slowdown;
    RB_CUDA_TRY(ctx, cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, index));
    RB_CUDA_TRY(ctx, cudaDeviceGetAttribute(&f64_slowdown,
                                            cudaDevAttrSingleToDoublePrecisionPerfRatio, index));
    *rates = rb_gpu_rates((rb_card){card->name, card->major * 10 + card->minor,
                                    card->multiProcessorCount, 1e3 * kilohertz, f64_slowdown,
                                    rb_cuda_has_mma(card->major, card->minor)});
    return RB_OK;
}

static rb_status describe(rb_context *ctx, int index, rb_gpu *gpu) {
    struct cudaDeviceProp card;
    RB_CUDA_TRY(ctx, cudaGetDeviceProperties(&card, index));
    *gpu = (rb_gpu){.index = index,
                    .major = card.major,
                    .minor = card.minor,
                    .memory_bytes = (int64_t)card.totalGlobalMem,
                    .uuid = "GPU"};
    snprintf(gpu->name, sizeof gpu->name, "%.95s", card.name);
    for (int at = 0; at < RB_COUNT(card.uuid.bytes); at++) {
        bool starts_group = at == 0 || (at >= 4 && at <= 10 && at % 2 == 0);
        rb_append(gpu->uuid, sizeof gpu->uuid, "%s%02x", starts_group ? "-" : "",
                  (unsigned char)card.uuid.bytes[at]);
    }
    return estimate_rates(ctx, index, &card, &gpu->rates);
}

rb_status rb_cuda_list_gpus(rb_context *ctx, rb_gpu_list *list, const char **why_none) {
    list->count = 0;
    int driver = 0, count = 0;
    RB_CUDA_TRY(ctx, cudaDriverGetVersion(&driver));
    cudaError_t error = cudaGetDeviceCount(&count);
    bool has_driver = driver != 0 && error != cudaErrorStubLibrary;
    *why_none = has_driver ? "no GPU is visible" : "there is no NVIDIA driver";
    if (!has_driver || error == cudaErrorNoDevice) return RB_OK;
    RB_TRY(rb_cuda_check(ctx, error, "looking for GPUs"));
    for (; list->count < rb_min(count, RB_MOST_GPUS); list->count++)
        RB_TRY(describe(ctx, list->count, &list->gpus[list->count]));
    return RB_OK;
}
