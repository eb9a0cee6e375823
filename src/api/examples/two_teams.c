/* The even and the odd ranks of an MPI program each multiply two matrices, at the same time. Every
 * rank holds some rows of both, and gets the product's rows that go with its rows of the first.
 *
 *   mpicc two_teams.c $(pkg-config --cflags --libs rowblock) && mpirun -n 5 a.out */
#include <mpi.h>
#include <rowblock.h>

#include <stdio.h>
#include <stdlib.h>

enum { ROWS_OF_B = 30, COLS = 20 };

/* Rank r of a team has 7r rows of A, so the first has none. A[i][k] = i + team, and B[k][j] = j. */
static bool multiply(rb_context *ctx, int team, int64_t rank, int64_t size) {
    int64_t rows = 7 * rank, first = 7 * rank * (rank - 1) / 2, depth = ROWS_OF_B * size;
    double *a = (double *)calloc(rows * (depth + COLS) + 1, sizeof *a), b[ROWS_OF_B][COLS];
    if (!a) abort();
    double *c = a + rows * depth;
    for (int64_t i = 0; i < rows; i++)
        for (int64_t k = 0; k < depth; k++) a[i * depth + k] = (double)(first + i + team);
    for (int k = 0; k < ROWS_OF_B; k++)
        for (int j = 0; j < COLS; j++) b[k][j] = j;

    rb_matrix own_a = rb_array(a, RB_F64, rows, depth),
              own_b = rb_array(b, RB_F64, ROWS_OF_B, COLS);
    rb_results product = {.arrays = {rb_array(c, RB_F64, rows, COLS)}};
    bool is_right = rb_matmul(ctx, &own_a, &own_b, NULL, NULL, &product) == RB_OK;
    for (int64_t i = 0; i < rows; i++)
        for (int j = 0; j < COLS; j++)
            is_right &= c[i * COLS + j] == (double)((first + i + team) * j * depth);
    free(a);
    return is_right;
}

int main(void) {
    int threading, rank, size;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int team = rank % 2;
    MPI_Comm own_team;
    MPI_Comm_split(MPI_COMM_WORLD, team, rank, &own_team);
    MPI_Comm_rank(own_team, &rank);
    MPI_Comm_size(own_team, &size);

    rb_context_options options = rb_context_defaults();
    options.communicator = &own_team;
    rb_context *ctx;
    bool is_right = rb_context_create(&options, &ctx) == RB_OK && multiply(ctx, team, rank, size);
    printf("team %d, rank %d: %s %s\n", team, rank, is_right ? "right" : "wrong",
           is_right ? "" : rb_context_message(ctx));
    rb_context_destroy(ctx);
    MPI_Comm_free(&own_team);
    MPI_Finalize();
    return !is_right;
}
