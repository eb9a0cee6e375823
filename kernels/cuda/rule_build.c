/* Compiles a rule's source with NVRTC. */
#include "kernels/cuda/rule_source.h"

#include "base/text.h"
#include "kernels/cuda/library.h"

#include <cuda_runtime_api.h>
#include <nvrtc.h>
#include <stdlib.h>

#define FOR_EACH_CALL(X)                                                                           \
    X(nvrtcCompileProgram)                                                                         \
    X(nvrtcCreateProgram)                                                                          \
    X(nvrtcDestroyProgram)                                                                         \
    X(nvrtcGetCUBIN)                                                                               \
    X(nvrtcGetCUBINSize)                                                                           \
    X(nvrtcGetErrorString)                                                                         \
    X(nvrtcGetPTX)                                                                                 \
    X(nvrtcGetPTXSize)                                                                             \
    X(nvrtcGetProgramLog)                                                                          \
    X(nvrtcGetProgramLogSize)

typedef struct {
    nvrtcProgram program;
    FOR_EACH_CALL(RB_LIBRARY_POINTER)
} compiler;

static rb_status check(rb_context *ctx, const compiler *nvrtc, nvrtcResult result) {
    if (result == NVRTC_SUCCESS) return RB_OK;
    return rb_fail(ctx, "NVRTC cannot compile the rule: %s; --backend cpu does without it",
                   nvrtc->nvrtcGetErrorString(result));
}

/* For NVRTC's pairs of calls that tell a size and then fill a buffer. */
static rb_status fetch(rb_context *ctx, const compiler *nvrtc,
                       nvrtcResult (*measure)(nvrtcProgram, size_t *),
                       nvrtcResult (*fill)(nvrtcProgram, char *), char **bytes) {
    size_t size;
    RB_TRY(check(ctx, nvrtc, measure(nvrtc->program, &size)));
    *bytes = malloc(size);
    return *bytes ? check(ctx, nvrtc, fill(nvrtc->program, *bytes))
                  : rb_fail(ctx, "out of host memory");
}

/* Optimising a rule of thousands of steps can take a minute. */
static const char *effort_for(const rb_rule *rule) {
    int steps = 0;
    for (rb_program program = 0; program < RB_PROGRAMS; program++)
        steps += rule->programs[program].count;
    if (steps <= 1500) return "-Xptxas=-O3";
    return CUDART_VERSION >= 12090 ? "-Ofc=max" : "-Xptxas=-O0";
}

static nvrtcResult compile_for(const compiler *nvrtc, const rb_rule *rule, rb_text target) {
    const char *const options[] = {target.text, effort_for(rule), "-std=c++17", "-fmad=false",
                                   "-w"};
    return nvrtc->nvrtcCompileProgram(nvrtc->program, RB_COUNT(options), options);
}

static rb_status compile(rb_context *ctx, const compiler *nvrtc, const rb_rule *rule, int major,
                         int minor, char **code) {
    nvrtcResult result = compile_for(nvrtc, rule, rb_text_of("-arch=sm_%d%d", major, minor));
    if (result == NVRTC_SUCCESS)
        return fetch(ctx, nvrtc, nvrtc->nvrtcGetCUBINSize, nvrtc->nvrtcGetCUBIN, code);
    if (result == NVRTC_ERROR_INVALID_OPTION)
        result = compile_for(nvrtc, rule, rb_text_of("-arch=compute_75"));
    if (result == NVRTC_SUCCESS)
        return fetch(ctx, nvrtc, nvrtc->nvrtcGetPTXSize, nvrtc->nvrtcGetPTX, code);
    RB_TRY(fetch(ctx, nvrtc, nvrtc->nvrtcGetProgramLogSize, nvrtc->nvrtcGetProgramLog, code));
    rb_status status = check(ctx, nvrtc, result);
    rb_set_message(ctx, "%s" RB_NEXT_LINE "%.500s", rb_message(ctx).text, *code);
    return status;
}

rb_status rb_rule_build(rb_context *ctx, const rb_rule *rule, int major, int minor, char **code) {
    compiler nvrtc = {0};
#define CALL(name) RB_LIBRARY_CALL(nvrtc, name)
    const rb_library_call calls[] = {FOR_EACH_CALL(CALL){0}};
    *code = NULL;
    RB_TRY(rb_library_load(ctx, "NVRTC", rb_text_of("libnvrtc.so.%d", CUDART_VERSION / 1000).text,
                           calls));
    char *source;
    rb_status status = rb_rule_write_source(ctx, rule, &source);
    if (status == RB_OK)
        status = check(ctx, &nvrtc,
                       nvrtc.nvrtcCreateProgram(&nvrtc.program, source, "rule.cu", 0, NULL, NULL));
    if (status == RB_OK) status = compile(ctx, &nvrtc, rule, major, minor, code);
    if (nvrtc.program) nvrtc.nvrtcDestroyProgram(&nvrtc.program);
    free(source);
    return status;
}
