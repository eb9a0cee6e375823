/* Runs a job of product_tiles.cuh by the product that suits the card. */
#pragma once

#include "kernels/cuda/product_ampere.cuh"
#include "kernels/cuda/product_hopper.cuh"

/* The operands have one of the TYPES. */
template <rb_type... TYPES> struct products_of {
    template <typename Job> static rb_status load_for(rb_device *device) {
        return rb_cuda_has_wgmma(device) ? load(device->ctx, hopper::kernel<TYPES, Job>...)
                                         : load(device->ctx, ampere::kernel<TYPES, Job>...);
    }

    template <typename Job>
    static rb_status run(rb_device *device, const product &whole, const Job &job) {
        rb_status status = RB_OK;
        if (whole.rows > 0 && whole.cols.count > 0)
            (...,
             (whole.a.type != TYPES       ? status
              : rb_cuda_has_wgmma(device) ? status = hopper::launch<TYPES>(device, whole, job)
                                          : status = ampere::launch<TYPES>(device, whole, job)));
        return status;
    }
};
