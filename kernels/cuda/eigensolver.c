/* Symmetric eigenproblems on cuSOLVER. Its columns are our rows, and its upper triangle is our
 * lower one. */
#include "kernels/cuda/cuda.h"

#include "base/arena.h"
#include "base/context.h"
#include "base/random.h"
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

enum { MOST_REHEARSED_SIDE = 1024 }; /* which takes 16 MiB on the host, and 49 on the GPU */

struct rb_cusolver {
    int gpu;
    int64_t rehearsed_side;
    pthread_t loader;
    bool has_loader;
    cusolverDnHandle_t handle;
    FOR_EACH_CALL(RB_LIBRARY_POINTER)
};

static rb_status check(rb_context *ctx, int code, const char *call) {
    if (code == 0) return RB_OK;
    return rb_fail(ctx, "cuSOLVER's %.*s failed with code %d; try --backend cpu",
                   (int)strcspn(call, "("), call, code);
}

#define SOLVER_TRY(ctx, call) RB_TRY(check(ctx, (int)solver->call, #call))

static rb_status open_solver(rb_context *ctx, rb_cusolver *solver) {
    RB_CUDA_TRY(ctx, cudaSetDevice(solver->gpu));
    if (solver->handle) return RB_OK;
#define CALL(name) RB_LIBRARY_CALL(*solver, name)
    const rb_library_call calls[] = {FOR_EACH_CALL(CALL){0}};
    RB_TRY(rb_library_load(ctx, "cuSOLVER",
                           rb_text_of("libcusolver.so.%d", CUSOLVER_VER_MAJOR).text, calls));
    SOLVER_TRY(ctx, cusolverDnCreate(&solver->handle));
    return RB_OK;
}

static rb_status copy(rb_context *ctx, cudaStream_t stream, void *to, const void *from,
                      size_t bytes) {
    RB_CUDA_TRY(ctx, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
    RB_CUDA_TRY(ctx, cudaStreamSynchronize(stream));
    return RB_OK;
}

static rb_status solve(rb_context *ctx, const rb_cusolver *solver, cudaStream_t stream,
                       const rb_eigenproblem *problem, bool *is_solved) {
    int64_t n = problem->side;
    rb_arena room = {problem->room.data};
    double *matrix, *values;
    int *code_on_device, code;
    size_t device_bytes, host_bytes, matrix_bytes = n * n * sizeof *matrix;
    RB_TAKE(&room, matrix, n * n);
    RB_TAKE(&room, values, n);
    RB_TAKE(&room, code_on_device, 1);
#define PROBLEM                                                                                    \
    solver->handle, NULL, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_UPPER, n, CUDA_R_64F, matrix, \
        n, CUDA_R_64F, values, CUDA_R_64F
    SOLVER_TRY(ctx, cusolverDnSetStream(solver->handle, stream));
    SOLVER_TRY(ctx, cusolverDnXsyevd_bufferSize(PROBLEM, &device_bytes, &host_bytes));
    void *workspace = rb_arena_take(&room, (int64_t)device_bytes);
    *is_solved = room.used <= rb_view_bytes(problem->room) && host_bytes <= matrix_bytes;
    if (!*is_solved) return RB_OK;

    RB_TRY(copy(ctx, stream, matrix, problem->matrix, matrix_bytes));
    SOLVER_TRY(ctx, cusolverDnXsyevd(PROBLEM, workspace, device_bytes, problem->work, host_bytes,
                                     code_on_device));
    RB_TRY(copy(ctx, stream, &code, code_on_device, sizeof code));
    RB_TRY(check(ctx, code, "cusolverDnXsyevd"));
    RB_TRY(copy(ctx, stream, problem->values, values, n * sizeof *values));
    return copy(ctx, stream, problem->matrix, matrix, matrix_bytes);
}

/* The first problem takes 80 ms to load the kernels. This one's failure is left to the real one. */
static void *rehearse(void *argument) {
    rb_cusolver *solver = argument;
    int64_t side = solver->rehearsed_side, cells = side * side;
    rb_context unheard;
    rb_context_start(&unheard);
    rb_view room = rb_view_dense(NULL, RB_F64, 1, rb_eigensolver_room(side));
    double *numbers = malloc((2 * cells + side) * sizeof *numbers);
    if (numbers && open_solver(&unheard, solver) == RB_OK &&
        cudaMalloc(&room.data, rb_view_bytes(room)) == cudaSuccess) {
        for (int64_t at = 0; at < cells; at++) numbers[at] = rb_random_fraction(0, at);
        rb_eigenproblem problem = {numbers, side, numbers + cells, numbers + cells + side, room};
        (void)solve(&unheard, solver, cudaStreamLegacy, &problem, &(bool){false});
        (void)cudaFree(room.data);
    }
    free(numbers);
    return NULL;
}

rb_status rb_cuda_load_eigensolver(rb_device *device, int64_t side) {
    rb_cuda_state *state = rb_cuda(device);
    if (state->solver) return RB_OK;
    rb_cusolver *solver = state->solver = calloc(1, sizeof *solver);
    if (!solver) return rb_fail(device->ctx, "out of host memory");
    solver->gpu = device->gpu;
    solver->rehearsed_side = rb_min(side, MOST_REHEARSED_SIDE);
    solver->has_loader = pthread_create(&solver->loader, NULL, rehearse, solver) == 0;
    return RB_OK;
}

static void await_loader(rb_cusolver *solver) {
    if (solver->has_loader) pthread_join(solver->loader, NULL);
    solver->has_loader = false;
}

rb_status rb_cuda_solve_eigenproblem(rb_device *device, const rb_eigenproblem *problem,
                                     bool *is_solved) {
    rb_cusolver *solver = rb_cuda(device)->solver;
    await_loader(solver);
    RB_TRY(open_solver(device->ctx, solver));
    return solve(device->ctx, solver, rb_cuda_compute_stream(device), problem, is_solved);
}

rb_status rb_cuda_close_eigensolver(rb_context *ctx, rb_cusolver *solver) {
    await_loader(solver);
    if (!solver->handle) return RB_OK;
    RB_CUDA_TRY(ctx, cudaSetDevice(solver->gpu));
    SOLVER_TRY(ctx, cusolverDnDestroy(solver->handle));
    return RB_OK;
}
