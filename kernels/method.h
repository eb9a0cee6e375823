/* The ways to compute a tile, from which the three kernels choose. Private to kernels/. */
#ifndef RB_KERNELS_METHOD_H
#define RB_KERNELS_METHOD_H

#include "kernels/tile.h"

/* What multiplies each column of `a`: one number, or a vector. */
typedef struct {
    double scalar;
    const double *vector; /* on the host */
    double *on_device;    /* room for a copy of it */
} rb_weights;

/* BLAS, or our naive kernel, on operands converted to the result's type. With no `weights` an
 * operand that has that type already is used where it lies. */
rb_tile_cost rb_blas_cost(const rb_recipe *recipe, const rb_backend *backend, const rb_rates *rates,
                          rb_extent extent, bool weighted);
rb_status rb_blas_run(const rb_recipe *recipe, rb_device *device, rb_tile tile,
                      const rb_weights *weights);

/* Int8 digits. `done` is false, and c untouched, if the data does not suit them. */
rb_tile_cost rb_int8_cost(const rb_recipe *recipe, const rb_rates *rates, rb_extent extent);
rb_status rb_int8_run(const rb_recipe *recipe, rb_device *device, rb_tile tile,
                      const rb_weights *weights, bool *done);

/* The direct kernel, with sums held in `sum_type`. */
rb_tile_cost rb_direct_cost(const rb_recipe *recipe, const rb_backend *backend,
                            const rb_rates *rates, rb_extent extent, rb_term term,
                            rb_type sum_type);
rb_status rb_direct_run(const rb_recipe *recipe, rb_device *device, rb_tile tile, rb_term term,
                        rb_type sum_type);

#endif
