/* Times one kernel on generated data that is already on the device, and checks its result. */
#pragma once

#include "kernels/tile.h"
#include "ops/gen.h"

typedef struct {
    rb_kernel_params params;
    rb_extent extent;
    rb_fill fill;   /* of the operands; any weights are uniform */
    bool symmetric; /* B is A */
} rb_bench_case;

/* The median of several runs, after one to warm up. Gives RB_ERROR_VERIFY for a wrong result. */
rb_status rb_bench(const rb_bench_case *test, rb_device *device, const rb_rates *rates,
                   double *seconds);
