#include "mpi/placement.h"

#include "base/context.h"
#include "kernels/allocation.h"
#include "kernels/cards.h"
#include "mpi/host.h"

#include <stdlib.h>
#include <unistd.h>

/* Left for the libraries' own memory, which the plan does not count. */
#define LIBRARY_BYTES (256 * RB_MIB)

/* The host of a card is taken to have these, and as much free memory as the card. */
enum { THREADS_BESIDE_CARD = 16 };

static rb_status find_gpus(rb_context *ctx, const rb_placement_options *options,
                           rb_gpu_list *visible, const char **why_none) {
    RB_TRY(rb_cuda_list_gpus(ctx, visible, why_none));
    if (visible->count > 0) return RB_OK;
    const char *expected = options->expected_gpu;
    if (expected && !rb_backend_cuda() && options->backend == RB_BACKEND_AUTO) {
        rb_warn(ctx, "the GPU stays idle, though %s: install the CUDA Toolkit and build again",
                expected);
        expected = NULL;
    }
    if (options->gpus.count > 0) expected = "--gpu asks for one";
    if (options->backend == RB_BACKEND_CUDA) expected = "--backend cuda asks for one";
    if (!expected) return RB_OK;
    return rb_fail(ctx,
                   "cannot use a GPU, though %s: %s; check with nvidia-smi, or use --backend cpu",
                   expected, *why_none);
}

static rb_status bind_on_node(const rb_world *world, const rb_placement_options *options,
                              const rb_gpu_list *node, rb_placement *placement) {
    int *chosen = calloc(world->node_size, sizeof *chosen), me = world->node_rank;
    if (!chosen) return rb_fail(world->ctx, "out of host memory");
    rb_status status = rb_bind_gpus(world->ctx, node, world->node_size, &options->gpus, chosen);
    if (status == RB_OK) {
        placement->gpu = node[me].gpus[chosen[me]];
        placement->gpu_sharers = rb_gpu_sharers(node, world->node_size, chosen, me);
        placement->visible_gpus = options->gpus.count ? options->gpus.count : node[me].count;
        placement->device.backend = rb_backend_cuda();
        placement->device.gpu = placement->gpu.index;
    }
    free(chosen);
    return status;
}

static rb_status choose_gpu(const rb_world *world, const rb_placement_options *options,
                            rb_placement *placement) {
    rb_gpu_list visible = {0};
    const char *why_none = "";
    RB_TRY(rb_world_agree(world, find_gpus(world->ctx, options, &visible, &why_none)));
    int64_t with_gpu = visible.count > 0;
    rb_world_reduce(world, &with_gpu, 1, RB_SUM_INT64);
    if (with_gpu == 0) {
        rb_note(world->ctx, "running on the CPU, since %s", why_none);
        return RB_OK;
    }
    if (with_gpu < world->size)
        return rb_fail(world->ctx,
                       "only %" PRId64 " of the %d ranks can see a GPU; give one to each, or use "
                       "--backend cpu",
                       with_gpu, world->size);

    void *node = NULL;
    rb_status status = rb_world_gather(world, RB_THIS_NODE, &visible, sizeof visible, &node);
    if (status == RB_OK)
        status = rb_world_agree(world, bind_on_node(world, options, node, placement));
    free(node);
    RB_TRY(status);

    double most_sharers = placement->gpu_sharers;
    rb_world_reduce(world, &most_sharers, 1, RB_MAX_DOUBLE);
    placement->any_gpu_shared = most_sharers > 1;
    if (placement->any_gpu_shared)
        rb_note(world->ctx,
                "%.0f ranks share one GPU; the result is the same, but it comes no sooner",
                most_sharers);
    return RB_OK;
}

static rb_status choose_threads(const rb_world *world, const rb_placement_options *options,
                                rb_placement *placement) {
    int asked = options->threads;
    cpu_set_t allowed;
    int64_t online = sysconf(_SC_NPROCESSORS_ONLN), quota = rb_host_core_quota("");
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) /* more cores than a set holds */
        memset(&allowed, 0xff, sizeof allowed);
    placement->cores = CPU_COUNT(&allowed);

    void *node = NULL;
    rb_status status = rb_world_gather(world, RB_THIS_NODE, &allowed, sizeof allowed, &node);
    if (status == RB_OK) {
        int fair = rb_fair_threads(node, world->node_size, world->node_rank);
        placement->device.threads =
            asked ? asked : (int)rb_clamp(quota / world->node_size, 1, fair);
        for (int rank = 0; rank < world->node_size; rank++)
            CPU_OR(&allowed, &allowed, (cpu_set_t *)node + rank);
        placement->node_cores = (int)rb_min(CPU_COUNT(&allowed), quota);
    }
    free(node);

    int64_t idle = rb_min(online, quota) - world->node_size;
    if (placement->cores == 1 && idle > 0 && asked != 1 && options->has_launcher)
        rb_note(world->ctx,
                "the launcher has pinned each rank to one core of %" PRId64 ", which slows reading "
                "and the CPU back end; add --bind-to none to mpirun, or --cpus-per-task to srun",
                online);
    return status;
}

static void assume_card(const rb_placement_options *options, rb_placement *placement) {
    placement->device.backend = &rb_backend_card;
    placement->device.threads = options->threads ? options->threads : THREADS_BESIDE_CARD;
    placement->gpu = *options->card;
    placement->cores = placement->node_cores = placement->device.threads;
    placement->node_ranks = placement->gpu_sharers = placement->visible_gpus = 1;
}

bool rb_placement_is_card(const rb_placement *placement) {
    return placement->device.backend == &rb_backend_card;
}

static rb_status open_placement(rb_context *ctx, const rb_placement_options *options) {
    const rb_world *world = ctx->world;
    rb_placement *placement = ctx->placement = malloc(sizeof *placement);
    if (placement)
        *placement =
            (rb_placement){.device = {ctx, &rb_backend_cpu, .expects_gemm = options->expects_gemm,
                                      .is_pedantic = options->is_pedantic},
                           .node_ranks = world->node_size,
                           .granted_bytes = options->granted_bytes};
    rb_status status =
        rb_world_agree(world, placement ? RB_OK : rb_fail(ctx, "out of host memory"));
    if (status != RB_OK || !placement) return status;
    if (options->card) {
        assume_card(options, placement);
        return RB_OK;
    }
    if (options->backend == RB_BACKEND_CPU && options->gpus.count > 0)
        return rb_fail_usage(ctx, "--gpu and --backend cpu contradict each other; leave one out");
    if (options->backend != RB_BACKEND_CPU) RB_TRY(choose_gpu(world, options, placement));
    RB_TRY(choose_threads(world, options, placement));
    return rb_world_agree(world, placement->device.backend->open(&placement->device));
}

rb_status rb_placement_open(rb_context *ctx, const rb_placement_options *options) {
    if (ctx->placement && !options->card && !rb_placement_is_card(ctx->placement)) return RB_OK;
    (void)rb_placement_close(ctx);
    rb_status status = open_placement(ctx, options);
    if (status == RB_OK) return RB_OK;
    rb_message_text cause = rb_message(ctx);
    (void)rb_placement_close(ctx);
    return rb_fail_with(ctx, status, "%s", cause.text);
}

rb_status rb_placement_close(rb_context *ctx) {
    rb_placement *placement = ctx->placement;
    bool is_open = placement && !rb_placement_is_card(placement);
    rb_status status = is_open ? rb_device_close(&placement->device) : RB_OK;
    free(placement);
    ctx->placement = NULL;
    return status;
}

void rb_placement_simulate(rb_placement *placement, const rb_placement_options *options, int ranks,
                           bool on_cluster) {
    const int always_plausible = 8; /* people test with more ranks than cores */
    int cores = placement->device.threads * placement->node_ranks, gpus = placement->visible_gpus;
    bool on_this_host =
        !on_cluster && ranks <= rb_max(always_plausible, sysconf(_SC_NPROCESSORS_ONLN));
    placement->node_ranks = on_this_host ? ranks : (int)rb_clamp(gpus, 1, ranks);
    placement->gpu_sharers = gpus ? (int)rb_ceil_div(placement->node_ranks, gpus) : 0;
    placement->any_gpu_shared = placement->gpu_sharers > 1;
    if (!options->threads)
        placement->device.threads = (int)rb_max(1, cores / placement->node_ranks);
}

bool rb_nccl_suits(const rb_placement *placement) {
    if (rb_placement_is_card(placement)) return true;
    return !placement->device.backend->is_host && !placement->any_gpu_shared && rb_nccl_library();
}

static int64_t fair_share(int64_t free_bytes, int sharers) {
    int64_t share = free_bytes / sharers;
    return rb_max(share / 10 * 9 - LIBRARY_BYTES, share / 4);
}

static rb_status find_free_memory(rb_placement *placement) {
    if (rb_placement_is_card(placement)) {
        placement->host_free = placement->device_free = placement->gpu.memory_bytes;
        return RB_OK;
    }
    placement->host_free = rb_host_free_bytes("");
    if (placement->granted_bytes > 0)
        placement->host_free = rb_min(placement->host_free, placement->granted_bytes);
    return placement->device.backend->free_bytes(&placement->device, &placement->device_free);
}

rb_status rb_placement_resources(rb_context *ctx, bool is_small, rb_resources *resources) {
    const rb_world *world = ctx->world;
    rb_placement *placement = ctx->placement;
    const rb_device *device = &placement->device;
    int64_t cap = ctx->memory;
    bool has_plenty = rb_min(placement->host_free, placement->device_free) >= 4 * LIBRARY_BYTES;
    RB_TRY(rb_world_agree(world, is_small && has_plenty ? RB_OK : find_free_memory(placement)));
    struct {
        int64_t host, device, threads, node_ranks, suits_nccl, mpi_cuda;
    } least = {fair_share(placement->host_free, placement->node_ranks),
               fair_share(placement->device_free, (int)rb_max(1, placement->gpu_sharers)),
               device->threads,
               placement->node_ranks,
               rb_nccl_suits(placement),
               world->size > 1 && !device->backend->is_host ? rb_mpi_cuda_support() : RB_NO_CUDA};
    rb_world_reduce(world, &least, sizeof least / sizeof(int64_t), RB_MIN_INT64);

    *resources = (rb_resources){
        .backend = device->backend,
        .rates = device->backend->is_host ? rb_cpu_rates((int)least.threads) : placement->gpu.rates,
        .host_bytes = cap ? rb_min(cap, least.host) : least.host,
        .device_bytes = cap ? rb_min(cap, least.device) : least.device,
        .threads = (int)least.threads,
        .ranks_per_host = (int)least.node_ranks,
        .suits_nccl = least.suits_nccl,
        .mpi_cuda = least.mpi_cuda,
    };
    rb_world_broadcast(world, &resources->rates, sizeof resources->rates, 0);
    return RB_OK;
}
