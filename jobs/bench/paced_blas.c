/* Preloaded in place of cblas_dgemm: takes as long as a device of PACED_FLOPS would, and uses no
 * core. It writes zeros, so a run under it shows timing and traffic, never a result. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double paced_flops(void) {
    const char *text = getenv("PACED_FLOPS");
    double rate = text ? strtod(text, NULL) : 0;
    if (rate > 0) return rate;
    fputs("paced_blas: set PACED_FLOPS to a rate, such as 0.53e9\n", stderr);
    exit(2);
}

/* For row-major matrices, which is what rowblock passes. */
void cblas_dgemm(int order, int transpose_a, int transpose_b, int m, int n, int k, double alpha,
                 const double *a, int lda, const double *b, int ldb, double beta, double *c,
                 int ldc) {
    (void)order, (void)transpose_a, (void)transpose_b, (void)alpha;
    (void)a, (void)lda, (void)b, (void)ldb;
    double seconds = 2.0 * m * n * k / paced_flops();
    time_t whole = (time_t)seconds;
    struct timespec rest = {whole, (long)((seconds - (double)whole) * 1e9)};
    if (beta == 0)
        for (int row = 0; row < m; row++) memset(c + (size_t)row * ldc, 0, n * sizeof *c);
    while (nanosleep(&rest, &rest) && errno == EINTR) {
    }
}
