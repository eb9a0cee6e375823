/* Factorisations of small square matrices on the host, each row-major with no gaps. */
#pragma once

#include "kernels/backend.h"

enum { RB_MOST_LAPACK_SIDE = 32000 }; /* LAPACK counts its workspace in an int */

/* The doubles of `work` that any of these calls needs. */
static inline int64_t rb_lapack_work(int64_t side) {
    return 2 * side * side + 9 * side + 4;
}

/* A smaller eigenproblem is solved on the host before a GPU has launched its many kernels. */
enum { RB_LEAST_DEVICE_SIDE = 160 };

/* The values descend. It runs on the device if it is large, and has room there. */
rb_status rb_eigenpairs(rb_device *device, const rb_eigenproblem *problem);

/* From the inner products of some vectors, the lower triangular matrix that makes them orthonormal
 * as Gram and Schmidt would. */
rb_status rb_inverse_cholesky(const rb_device *device, double *matrix, int64_t side);

/* Makes the rows after the first `given` orthonormal, and orthogonal to those, which it spoils. */
rb_status rb_complete_rows(const rb_device *device, double *matrix, int64_t side, int64_t given,
                           double *work);
