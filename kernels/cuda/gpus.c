/* Which GPUs this process can see. */
#include "kernels/cuda/cuda.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

const char *rb_cuda_library(void) {
    static rb_text name;
    name = rb_text_of("CUDA %d.%d", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
    return name.text;
}

static rb_status estimate_rates(int index, const struct cudaDeviceProp *card, rb_rates *rates) {
    int kilohertz, f64_slowdown;
    RB_CUDA_TRY(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, index));
    RB_CUDA_TRY(
        cudaDeviceGetAttribute(&f64_slowdown, cudaDevAttrSingleToDoublePrecisionPerfRatio, index));
    int lanes = card->major * 10 + card->minor > 80 ? 128 : 64;
    double f32 = 0.8 * 2e3 * kilohertz * lanes * card->multiProcessorCount;
    bool data_centre = f64_slowdown <= 2; /* these also have float64 tensor cores */
    *rates = (rb_rates){
        .f32 = f32,
        .f64 = data_centre ? f32 : f32 / f64_slowdown,
        .int8 = f32 * (data_centre ? 30 : 8),
        .direct_f32 = f32,
        .direct_f64 = f32 / f64_slowdown,
        .filter = rb_cuda_can_sift(card->major, card->minor) ? f32 * (data_centre ? 8 : 2) : 0,
        .memory = f32 / (data_centre ? 22 : 50),
        .link = 35e9,
        .call_seconds = 200e-6,
        .edge = 64,
    };
    return RB_OK;
}

static rb_status describe(int index, rb_gpu *gpu) {
    struct cudaDeviceProp card;
    RB_CUDA_TRY(cudaGetDeviceProperties(&card, index));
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
    return estimate_rates(index, &card, &gpu->rates);
}

rb_status rb_cuda_list_gpus(rb_gpu_list *list, const char **why_none) {
    /* Set to 1, this would make cuBLAS round float32 to 10 bits behind our back. */
    setenv("NVIDIA_TF32_OVERRIDE", "0", 1);
    list->count = 0;
    int driver = 0, count = 0;
    RB_CUDA_TRY(cudaDriverGetVersion(&driver));
    cudaError_t error = cudaGetDeviceCount(&count);
    bool has_driver = driver != 0 && error != cudaErrorStubLibrary;
    *why_none = has_driver ? "no GPU is visible" : "there is no NVIDIA driver";
    if (!has_driver || error == cudaErrorNoDevice) return RB_OK;
    RB_TRY(rb_cuda_check(error, "looking for GPUs"));
    for (; list->count < rb_min(count, RB_MOST_GPUS); list->count++)
        RB_TRY(describe(list->count, &list->gpus[list->count]));
    return RB_OK;
}
