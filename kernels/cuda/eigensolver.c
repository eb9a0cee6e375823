/* Symmetric eigenproblems on cuSOLVER. Its columns are our rows, and its upper triangle is our
 * lower one. */
#include "kernels/cuda/cuda.h"

#include "base/arena.h"
#include "base/text.h"
#include "kernels/cuda/library.h"

#include <cusolverDn.h>
#include <stdlib.h>

#define FOR_EACH_CALL(X)                                                                           \
    X(cusolverDnCreate)                                                                            \
    X(cusolverDnDestroy)                                                                           \
    X(cusolverDnSetStream)                                                                         \
    X(cusolverDnXsyevd)                                                                            \
    X(cusolverDnXsyevd_bufferSize)

struct rb_cusolver {
    cusolverDnHandle_t handle;
    FOR_EACH_CALL(RB_LIBRARY_POINTER)
};

static rb_status check(rb_context *ctx, int code, const char *call) {
    if (code == 0) return RB_OK;
    return rb_fail(ctx, "cuSOLVER's %.*s failed with code %d; try --backend cpu",
                   (int)strcspn(call, "("), call, code);
}

#define SOLVER_TRY(ctx, call) RB_TRY(check(ctx, (int)solver->call, #call))

rb_status rb_cuda_load_eigensolver(rb_device *device) {
    rb_cuda_state *state = rb_cuda(device);
    if (!state->solver) state->solver = calloc(1, sizeof *state->solver);
    rb_cusolver *solver = state->solver;
    if (!solver) return rb_fail(device->ctx, "out of host memory");
    if (solver->handle) return RB_OK;
#define CALL(name) RB_LIBRARY_CALL(*solver, name)
    const rb_library_call calls[] = {FOR_EACH_CALL(CALL){0}};
    RB_TRY(rb_library_load(device->ctx, "cuSOLVER",
                           rb_text_of("libcusolver.so.%d", CUSOLVER_VER_MAJOR).text, calls));
    RB_CUDA_TRY(device->ctx, cudaSetDevice(device->gpu));
    SOLVER_TRY(device->ctx, cusolverDnCreate(&solver->handle));
    SOLVER_TRY(device->ctx, cusolverDnSetStream(solver->handle, rb_cuda_compute_stream(device)));
    return RB_OK;
}

rb_status rb_cuda_close_eigensolver(rb_context *ctx, const rb_cusolver *solver) {
    if (solver->handle) SOLVER_TRY(ctx, cusolverDnDestroy(solver->handle));
    return RB_OK;
}

static rb_status copy(rb_device *device, void *to, void *from, rb_type type, int64_t count) {
    return device->backend->copy(device, RB_STREAM_COMPUTE, rb_view_dense(to, type, 1, count),
                                 rb_view_dense(from, type, 1, count));
}

rb_status rb_cuda_solve_eigenproblem(rb_device *device, const rb_eigenproblem *problem,
                                     bool *is_solved) {
    const rb_cusolver *solver = rb_cuda(device)->solver;
    rb_context *ctx = device->ctx;
    int64_t n = problem->side;
    rb_arena room = {problem->room.data};
    double *matrix, *values;
    int *code_on_device, code;
    size_t device_bytes, host_bytes;
    RB_TAKE(&room, matrix, n * n);
    RB_TAKE(&room, values, n);
    RB_TAKE(&room, code_on_device, 1);
    RB_CUDA_TRY(ctx, cudaSetDevice(device->gpu));
#define PROBLEM                                                                                    \
    solver->handle, NULL, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_UPPER, n, CUDA_R_64F, matrix, \
        n, CUDA_R_64F, values, CUDA_R_64F
    SOLVER_TRY(ctx, cusolverDnXsyevd_bufferSize(PROBLEM, &device_bytes, &host_bytes));
    void *workspace = rb_arena_take(&room, (int64_t)device_bytes);
    *is_solved = room.used <= rb_view_bytes(problem->room) && (int64_t)host_bytes <= 8 * n * n;
    if (!*is_solved) return RB_OK;

    RB_TRY(copy(device, matrix, problem->matrix, RB_F64, n * n));
    SOLVER_TRY(ctx, cusolverDnXsyevd(PROBLEM, workspace, device_bytes, problem->work, host_bytes,
                                     code_on_device));
    RB_TRY(copy(device, &code, code_on_device, RB_I32, 1));
    RB_TRY(check(ctx, code, "cusolverDnXsyevd"));
    RB_TRY(copy(device, problem->values, values, RB_F64, n));
    return copy(device, problem->matrix, matrix, RB_F64, n * n);
}
