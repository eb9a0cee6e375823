#include "engine/run.h"

#include "base/log.h"
#include "engine/flaws.h"
#include "engine/paths.h"
#include "engine/report.h"
#include "engine/shared_output.h"
#include "verify/verify.h"

#include <inttypes.h>
#include <stdlib.h>

/* About what a fast disk delivers while CUDA starts. */
#define PREFETCH_BYTES (256 * RB_MIB)

/* NCCL takes most of a second to start. MPI moves about this much to a rank in that time. */
#define NCCL_WORTHWHILE_BYTES (2 * RB_GIB)

typedef struct {
    const rb_world *world;
    const rb_job *job;
    const rb_run_options *options;
    rb_placement placement;
    rb_plan plan;
    rb_transport transport;
    rb_output output;
    rb_result result;
    rb_pair_list pair_list;
    rb_timeline timeline;
} run;

static rb_status choose_transport(run *self) {
    bool on_gpus = !self->plan.resources.backend->is_host;
    self->transport = self->options->transport;
    if (self->transport == RB_TRANSPORT_NCCL && !on_gpus)
        return rb_fail(
            "--transport nccl needs GPUs, and this job runs on the CPU; use --transport mpi");
    if (self->transport == RB_TRANSPORT_NCCL && !rb_nccl_library())
        return rb_fail("this rowblock was built without NCCL; use --transport mpi, or install NCCL "
                       "and build again");
    if (self->transport != RB_TRANSPORT_AUTO) return RB_OK;
    bool pays = rb_plan_traffic(&self->plan).sent / self->plan.ranks >= NCCL_WORTHWHILE_BYTES;
    self->transport =
        pays && rb_nccl_suits(&self->placement) ? RB_TRANSPORT_NCCL : RB_TRANSPORT_MPI;
    return RB_OK;
}

static rb_status place_and_plan(run *self) {
    const rb_run_options *options = self->options;
    int ranks = options->dry_run_ranks ? options->dry_run_ranks : self->world->size;
    rb_resources resources;
    RB_TRY(rb_placement_open(self->world, &options->placement, &self->placement));
    if (ranks != self->world->size)
        rb_placement_imagine(&self->placement, &options->placement, ranks);
    RB_TRY(rb_placement_resources(self->world, &self->placement, options->memory, &resources));
    RB_TRY(rb_plan_make(self->job, &resources, ranks, options->split, &self->plan));
    return choose_transport(self);
}

static rb_status tell_outcome(run *self, const rb_tally *tally) {
    const rb_world *world = self->world;
    rb_rank_report mine = {.rows = rb_plan_share(&self->plan, world->rank).rows,
                           .tally = *tally,
                           .seconds = rb_timeline_seconds(&self->timeline)};
    mine.tally.bytes.read += self->job->beforehand.bytes_read;
    mine.seconds.read += self->job->beforehand.read_seconds;
    mine.seconds.compute += self->job->beforehand.compute_seconds;
    memcpy(mine.host, world->host, sizeof mine.host);
    rb_describe_device(&self->placement, mine.device, sizeof mine.device);
    void *ranks = NULL;
    rb_status status = rb_world_gather(world, RB_ALL_RANKS, &mine, sizeof mine, &ranks);
    rb_report report = {&self->plan, self->transport, ranks};
    if (status == RB_OK) rb_report_summarise(&report, self->output.path, &self->result);
    if (status == RB_OK && self->options->report)
        status = RB_ON_FIRST_RANK(world, rb_report_write(&report, self->options->report));
    free(ranks);
    if (status == RB_OK && self->options->timeline)
        status = rb_timeline_write(&self->timeline, world, self->options->timeline);
    return status;
}

static rb_status create_output(run *self, int64_t pairs) {
    const rb_job *job = self->job;
    self->result = rb_result_of(job, pairs);
    rb_skeleton skeleton = {self->result.datasets, self->result.count, self->options->command_line,
                            job->has_row_range ? &job->rows : NULL};
    rb_result_add_names(job, &skeleton);
    return rb_shared_output_create(self->world, &self->output, &skeleton);
}

static rb_status compute_pair_list(run *self, rb_pipeline_setup *setup, rb_tally *tally) {
    const rb_world *world = self->world;
    rb_pair_list *list = setup->pair_list = &self->pair_list;
    *list = (rb_pair_list){&self->plan, &self->timeline, world->rank};
    RB_TRY(rb_shared_output_claim(world, &self->output));
    RB_TRY(rb_world_agree(world, rb_pair_list_open(list, &self->output)));
    RB_TRY(rb_pipeline_run(setup, tally));
    RB_TRY(create_output(self, rb_pair_list_measure(list, world)));
    return rb_world_agree(
        world, rb_pair_list_write(list, &self->output, &self->result, &tally->bytes.written));
}

static rb_status compute_result(run *self, rb_tally *tally) {
    self->timeline = rb_timeline_of(self->plan.resources.backend, self->options->timeline);
    rb_pipeline_setup setup = {self->world, &self->plan, &self->placement.device, self->transport,
                               &self->timeline};
    if (rb_job_lists_pairs(self->job)) return compute_pair_list(self, &setup, tally);
    if (!self->job->counts_only) {
        RB_TRY(create_output(self, 0));
        setup.output = &self->output;
        setup.result = &self->result;
    }
    return rb_pipeline_run(&setup, tally);
}

static rb_status print_count(const rb_world *world, int64_t pairs) {
    rb_world_reduce(world, &pairs, 1, RB_SUM_INT64);
    bool is_lost = world->rank == 0 && (printf("%" PRId64 "\n", pairs) < 0 || fflush(stdout) != 0);
    return RB_ON_FIRST_RANK(world, is_lost ? rb_fail_writing("the standard output") : RB_OK);
}

static rb_status compute(run *self) {
    const rb_job *job = self->job;
    const rb_world *world = self->world;
    RB_TRY(RB_ON_FIRST_RANK(world, rb_check_paths(job, self->options, &self->output)));
    for (rb_input input = RB_A; input <= RB_B && world->node_rank == 0; input++)
        job->inputs[input].source->prefetch(job->inputs[input].source, PREFETCH_BYTES);
    RB_TRY(place_and_plan(self));

    rb_tally tally;
    RB_TRY(compute_result(self, &tally));
    rb_pair_list_close(&self->pair_list); /* --verify needs the memory */
    rb_flaws_warn(world, job, tally.flaws);
    if (self->options->verify)
        RB_TRY(
            rb_verify(world, job, self->output.partial_path, &tally.count, &self->plan.resources));
    RB_TRY(job->counts_only ? print_count(world, tally.count.pairs)
                            : rb_shared_output_commit(world, &self->output));
    /* OUT is whole now. To call the run a failure would invite a script to accumulate twice. */
    if (tell_outcome(self, &tally) != RB_OK)
        rb_warn("the result is complete, but: %s", rb_message());
    return RB_OK;
}

static rb_status dry_run(run *self) {
    RB_TRY(place_and_plan(self));
    if (self->world->rank == 0) rb_print_plan(&self->plan, self->transport, &self->placement);
    return RB_OK;
}

rb_status rb_run(const rb_world *world, const rb_job *job, const rb_run_options *options) {
    run self = {.world = world, .job = job, .options = options};
    self.output =
        rb_output_named(options->output ? options->output : "", options->force, !options->no_sync);
    rb_status status = options->dry_run ? dry_run(&self) : compute(&self);
    rb_pair_list_close(&self.pair_list);
    rb_output_close(&self.output);
    rb_timeline_free(&self.timeline);
    rb_placement_close(&self.placement);
    return status;
}
