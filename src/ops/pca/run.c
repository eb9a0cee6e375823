#include "base/clock.h"
#include "ops/pca/checkpoint.h"
#include "ops/pca/pass.h"
#include "ops/pca/planner.h"
#include "ops/pca/steps.h"

static rb_status prepare(rb_pca_state *self) {
    rb_device *device = self->device;
    rb_allocation *all = self->buffers.all;
    bool is_first = self->world->rank == 0;
    RB_TRY(rb_pca_plan_make(self->run->plan, &self->plan));
    self->share = rb_tiling_part(self->plan.shares, self->world->rank);
    self->params->used_solver = self->plan.solver;
    rb_tally *tally = self->run->tally;
    *tally = (rb_tally){.rows = self->plan.has_sample_rows ? self->share.count : self->job->m,
                        .host_bytes = self->plan.host_bytes,
                        .device_bytes = self->plan.device_bytes};

    rb_arenas sizes = {0}, memory;
    rb_pca_lay_out(self->job, &self->plan, is_first, &sizes, &self->buffers);
    RB_TRY(rb_arenas_take(device, sizes, false, all, &memory));
    rb_pca_lay_out(self->job, &self->plan, is_first, &memory, &self->buffers);
    RB_TRY(rb_allocation_pin(device, &all[RB_PINNED_MEMORY]));

    RB_TRY(device->backend->load_kernels(device));
    RB_TRY(device->backend->load_gemm(device, RB_F64));
    RB_TRY(rb_load_pass_kernels(self));
    if (is_first && self->plan.solves_on_device)
        RB_TRY(device->backend->load_eigensolver(device, rb_pca_solved_side(&self->plan),
                                                 self->buffers.eigen_room));
    self->run->timeline->ready = rb_now() - self->ctx->started;
    return RB_OK;
}

static rb_status take_steps(rb_pca_state *self, rb_basis *basis) {
    RB_TRY(rb_world_agree(self->world, prepare(self)));
    rb_show_progress(self->ctx, 0);
    RB_TRY(rb_survey_features(self));
    if (rb_pca_projects(self->job)) {
        RB_TRY(rb_load_model(self));
    } else {
        RB_TRY(rb_find_components(basis));
        RB_TRY(rb_prepare_long_side(self));
    }
    RB_TRY(rb_world_agree(self->world, self->run->create_output(self->run)));
    return rb_write_components(self);
}

rb_status rb_pca_run(rb_own_run *run) {
    const rb_job *job = run->plan->job;
    rb_pca_state self = {run, job, rb_pca_of(job), job->ctx, job->ctx->world, run->device};
    rb_basis basis = {&self};
    rb_status status = take_steps(&self, &basis);
    /* Only a pass looks for a stop, and it leaves the basis and the found components as they were.
     */
    if (status == RB_STOPPED) status = rb_first_failure(rb_save_progress(&basis), status);
    rb_end_progress(self.ctx);
    if (self.plan.solves_on_device) self.device->backend->await_eigensolver(self.device);
    status = rb_first_failure(status, rb_arenas_give_back(self.device, self.buffers.all, -1));
    rb_world_reduce(self.world, &run->workload->flops, 1, RB_SUM_DOUBLE);
    return rb_world_agree(self.world, status);
}
