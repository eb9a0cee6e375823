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

enum { MOST_REHEARSED_SIDE = 1024 }; /* which needs the same kernels as any larger one */

struct rb_cusolver {
    int gpu;
    rb_eigenproblem rehearsal; /* only its side and its room */
    pthread_t loader;
    bool has_loader, has_warned;
    cusolverDnHandle_t handle; /* NULL if the library has not started */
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
#define CALL(name) RB_LIBRARY_CALL(*solver, name)
    const rb_library_call calls[] = {FOR_EACH_CALL(CALL){0}};
    RB_TRY(rb_library_load(ctx, "cuSOLVER",
                           rb_text_of("libcusolver.so.%d", CUSOLVER_VER_MAJOR).text, calls));
    cusolverDnHandle_t handle;
    SOLVER_TRY(ctx, cusolverDnCreate(&handle));
    solver->handle = handle;
    return RB_OK;
}

static rb_status copy(rb_context *ctx, cudaStream_t stream, void *to, const void *from,
                      size_t bytes) {
    RB_CUDA_TRY(ctx, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
    RB_CUDA_TRY(ctx, cudaStreamSynchronize(stream));
    return RB_OK;
}

/* A problem as it lies in its room. */
typedef struct {
    int64_t side;
    double *matrix, *values;
    int *code;
    void *workspace;
    size_t device_bytes, host_bytes;
    bool fits;
} placed;

#define ARGUMENTS(of)                                                                              \
    solver->handle, NULL, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_UPPER, (of)->side,            \
        CUDA_R_64F, (of)->matrix, (of)->side, CUDA_R_64F, (of)->values, CUDA_R_64F

static rb_status place(rb_context *ctx, const rb_cusolver *solver, const rb_eigenproblem *problem,
                       placed *own) {
    rb_arena room = {problem->room.data};
    int64_t side = own->side = problem->side;
    RB_TAKE(&room, own->matrix, side * side);
    RB_TAKE(&room, own->values, side);
    RB_TAKE(&room, own->code, 1);
    SOLVER_TRY(ctx,
               cusolverDnXsyevd_bufferSize(ARGUMENTS(own), &own->device_bytes, &own->host_bytes));
    own->workspace = rb_arena_take(&room, (int64_t)own->device_bytes);
    own->fits = room.used <= rb_view_bytes(problem->room) &&
                own->host_bytes <= (problem->work ? side * side * sizeof(double) : 0);
    return RB_OK;
}

static rb_status solve(rb_context *ctx, const rb_cusolver *solver, cudaStream_t stream,
                       const placed *own, double *work) {
    int code;
    SOLVER_TRY(ctx, cusolverDnSetStream(solver->handle, stream));
    SOLVER_TRY(ctx, cusolverDnXsyevd(ARGUMENTS(own), own->workspace, own->device_bytes, work,
                                     own->host_bytes, own->code));
    RB_TRY(copy(ctx, stream, &code, own->code, sizeof code));
    return check(ctx, code, "cusolverDnXsyevd");
}

/* The first problem takes 80 ms to load the kernels. This one is a constant matrix but for its
 * diagonal, which keeps the solver from skipping any step. */
static rb_status rehearse(rb_context *ctx, rb_cusolver *solver) {
    placed own;
    double diagonal[MOST_REHEARSED_SIDE];
    RB_TRY(open_solver(ctx, solver));
    RB_TRY(place(ctx, solver, &solver->rehearsal, &own));
    if (!own.fits) return RB_OK;
    for (int64_t at = 0; at < own.side; at++) diagonal[at] = rb_random_fraction(0, at);
    size_t size = sizeof *diagonal;
    RB_CUDA_TRY(ctx, cudaMemset(own.matrix, 0x3f, own.side * own.side * size));
    RB_CUDA_TRY(ctx, cudaMemcpy2D(own.matrix, (own.side + 1) * size, diagonal, size, size, own.side,
                                  cudaMemcpyHostToDevice));
    return solve(ctx, solver, cudaStreamLegacy, &own, NULL);
}

static void *load(void *solver) {
    rb_context unheard; /* the real problem meets any failure again */
    rb_context_start(&unheard);
    (void)rehearse(&unheard, solver);
    return NULL;
}

rb_status rb_cuda_load_eigensolver(rb_device *device, int64_t side, rb_view room) {
    rb_cuda_state *state = rb_cuda(device);
    if (state->solver) return RB_OK;
    rb_cusolver *solver = state->solver = calloc(1, sizeof *solver);
    if (!solver) return rb_fail(device->ctx, "out of host memory");
    solver->gpu = device->gpu;
    solver->rehearsal = (rb_eigenproblem){.side = rb_min(side, MOST_REHEARSED_SIDE), .room = room};
    solver->has_loader = pthread_create(&solver->loader, NULL, load, solver) == 0;
    if (!solver->has_loader) load(solver);
    return RB_OK;
}

void rb_cuda_await_eigensolver(rb_device *device) {
    rb_cusolver *solver = rb_cuda(device)->solver;
    if (!solver || !solver->has_loader) return;
    pthread_join(solver->loader, NULL);
    solver->has_loader = false;
}

rb_status rb_cuda_solve_eigenproblem(rb_device *device, const rb_eigenproblem *problem,
                                     bool *is_solved) {
    rb_cusolver *solver = rb_cuda(device)->solver;
    rb_context *ctx = device->ctx;
    cudaStream_t stream = rb_cuda_compute_stream(device);
    size_t row_bytes = problem->side * sizeof(double);
    placed own = {0};
    rb_cuda_await_eigensolver(device);
    RB_CUDA_TRY(ctx, cudaSetDevice(device->gpu));
    if (solver->handle) RB_TRY(place(ctx, solver, problem, &own));
    if (!solver->handle && !solver->has_warned)
        rb_note(ctx, "cuSOLVER does not load, so LAPACK finds the eigenpairs, more slowly");
    solver->has_warned = true;
    *is_solved = own.fits;
    if (!own.fits) return RB_OK;
    RB_TRY(copy(ctx, stream, own.matrix, problem->matrix, own.side * row_bytes));
    RB_TRY(solve(ctx, solver, stream, &own, problem->work));
    RB_TRY(copy(ctx, stream, problem->values, own.values, row_bytes));
    return copy(ctx, stream, problem->matrix, own.matrix, own.side * row_bytes);
}

rb_status rb_cuda_close_eigensolver(rb_context *ctx, const rb_cusolver *solver) {
    if (!solver->handle) return RB_OK;
    RB_CUDA_TRY(ctx, cudaSetDevice(solver->gpu));
    SOLVER_TRY(ctx, cusolverDnDestroy(solver->handle));
    return RB_OK;
}
