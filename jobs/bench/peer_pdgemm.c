/* Times ScaLAPACK's pdgemm on square matrices that are already dealt out over the ranks:
 * peer_pdgemm SIDE GRID_ROWS BLOCK. With A[i,l] = i + 1 and B[l,j] = j + 1, C can be checked. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

/* ScaLAPACK has no header. */
void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinit(int *context, const char *order, int rows, int cols);
void Cblacs_gridinfo(int context, int *rows, int *cols, int *row, int *col);
int numroc_(const int *count, const int *block, const int *own, const int *first, const int *all);
void pdgemm_(const char *turn_a, const char *turn_b, const int *m, const int *n, const int *k,
             const double *alpha, const double *a, const int *a_row, const int *a_col,
             const int *a_layout, const double *b, const int *b_row, const int *b_col,
             const int *b_layout, const double *beta, double *c, const int *c_row, const int *c_col,
             const int *c_layout);

typedef struct {
    int block, parts, own, count;
} axis;

/* From 1. */
static double global_place(axis along, long local) {
    long blocks_before = local / along.block * along.parts + along.own;
    return (double)(blocks_before * along.block + local % along.block + 1);
}

int main(int count, char **arguments) {
    if (count != 4) return 2;
    int side = (int)strtol(arguments[1], NULL, 10), block = (int)strtol(arguments[3], NULL, 10);
    int ranks, context, zero = 0, one = 1;
    axis rows = {block, (int)strtol(arguments[2], NULL, 10)}, cols = {block};
    MPI_Init(NULL, NULL);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    Cblacs_get(0, 0, &context);
    Cblacs_gridinit(&context, "Row", rows.parts, ranks / rows.parts);
    Cblacs_gridinfo(context, &rows.parts, &cols.parts, &rows.own, &cols.own);
    rows.count = numroc_(&side, &block, &rows.own, &zero, &rows.parts);
    cols.count = numroc_(&side, &block, &cols.own, &zero, &cols.parts);
    const int layout[] = {1, context, side, side, block, block, 0, 0, rows.count};

    long cells = (long)rows.count * cols.count;
    double *a = malloc(3 * cells * sizeof *a), *b = a + cells, *c = b + cells;
    if (!a) return 1;
    for (long at = 0; at < cells; at++) {
        a[at] = global_place(rows, at % rows.count);
        b[at] = global_place(cols, at / rows.count);
        c[at] = -1;
    }
    MPI_Barrier(MPI_COMM_WORLD);
    double started = MPI_Wtime();
    pdgemm_("N", "N", &side, &side, &side, &(double){1}, a, &one, &one, layout, b, &one, &one,
            layout, &(double){0}, c, &one, &one, layout);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rows.own == 0 && cols.own == 0) printf("%f\n", MPI_Wtime() - started);

    long wrong = 0;
    for (long at = 0; at < cells; at++) wrong += c[at] != side * a[at] * b[at];
    free(a);
    MPI_Finalize();
    return wrong > 0;
}
