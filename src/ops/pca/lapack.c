/* LAPACK's columns are our rows, and its upper triangle is our lower one. */
#include "ops/pca/lapack.h"

#include "kernels/cpu/cpu.h"

/* OpenBLAS has these, but installs no header for them. Fortran takes each string's length last. */
void dsyevd_(const char *job, const char *triangle, const int *side, double *matrix,
             const int *stride, double *values, double *work, const int *work_size, int *whole_work,
             const int *whole_size, int *info, size_t job_length, size_t triangle_length);
void dpotrf_(const char *triangle, const int *side, double *matrix, const int *stride, int *info,
             size_t triangle_length);
void dtrtri_(const char *triangle, const char *diagonal, const int *side, double *matrix,
             const int *stride, int *info, size_t triangle_length, size_t diagonal_length);
void dgeqrf_(const int *rows, const int *cols, double *matrix, const int *stride, double *factors,
             double *work, const int *work_size, int *info);
void dorgqr_(const int *rows, const int *cols, const int *reflectors, double *matrix,
             const int *stride, const double *factors, double *work, const int *work_size,
             int *info);

static void enter(const rb_device *device, int64_t side) {
    rb_cpu_enter_blas(rb_cpu_threads_for(device, side * side));
}

static rb_status leave(const rb_device *device, const char *routine, int info) {
    rb_cpu_leave_blas(device);
    return info == 0 ? RB_OK
                     : rb_fail(device->ctx, "LAPACK's %s failed with code %d", routine, info);
}

static rb_status solve_on_host(const rb_device *device, const rb_eigenproblem *problem) {
    int n = (int)problem->side, work_size = 2 * n * n + 6 * n + 1, whole_size = 5 * n + 3, info;
    enter(device, n);
    dsyevd_("V", "U", &n, problem->matrix, &n, problem->values, problem->work, &work_size,
            (int *)(problem->work + work_size), &whole_size, &info, 1, 1);
    return leave(device, "dsyevd", info);
}

/* Both libraries' values ascend, so they get the negated matrix. */
rb_status rb_eigenpairs(rb_device *device, const rb_eigenproblem *problem) {
    int64_t side = problem->side;
    bool is_solved = false;
    for (int64_t row = 0; row < side; row++)
        for (int64_t col = 0; col <= row; col++) problem->matrix[row * side + col] *= -1;
    if (problem->room.data && side >= RB_LEAST_DEVICE_SIDE)
        RB_TRY(device->backend->solve_eigenproblem(device, problem, &is_solved));
    if (!is_solved) RB_TRY(solve_on_host(device, problem));
    for (int64_t at = 0; at < side; at++) problem->values[at] *= -1;
    return RB_OK;
}

rb_status rb_inverse_cholesky(const rb_device *device, double *matrix, int64_t side) {
    int n = (int)side, info;
    enter(device, side);
    dpotrf_("U", &n, matrix, &n, &info, 1);
    if (info == 0) dtrtri_("U", "N", &n, matrix, &n, &info, 1, 1);
    for (int64_t row = 0; row < side; row++)
        for (int64_t col = row + 1; col < side; col++) matrix[row * side + col] = 0;
    return leave(device, "Cholesky factorisation", info);
}

rb_status rb_complete_rows(const rb_device *device, double *matrix, int64_t side, int64_t given,
                           double *work) {
    int n = (int)side, reflectors = (int)given, work_size = n * n, info;
    enter(device, side);
    dgeqrf_(&n, &reflectors, matrix, &n, work, work + n, &work_size, &info);
    if (info == 0) dorgqr_(&n, &n, &reflectors, matrix, &n, work, work + n, &work_size, &info);
    return leave(device, "QR factorisation", info);
}
