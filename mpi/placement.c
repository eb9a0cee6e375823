#include "mpi/placement.h"

#include "base/log.h"
#include "base/text.h"
#include "mpi/exchange.h"
#include "mpi/host.h"

#include <stdlib.h>
#include <unistd.h>

/* Left for the libraries' own memory, which the plan does not count. */
#define LIBRARY_BYTES (256 * RB_MIB)

static bool names_a_gpu(const char *value) {
    return value && value[0] && value[0] != '-' && strcmp(value, "NoDevFiles") != 0;
}

/* The sign that this rank was meant to have a GPU, or NULL. */
static const char *expected_gpu(void) {
    static const char *const grants[] = {"SLURM_STEP_GPUS", "SLURM_JOB_GPUS"};
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible) return names_a_gpu(visible) ? "CUDA_VISIBLE_DEVICES names one" : NULL;
    for (int i = 0; i < RB_COUNT(grants); i++)
        if (names_a_gpu(getenv(grants[i]))) return "Slurm granted one";
    /* A cgroup that withholds the GPU also makes this fail. */
    return access("/dev/nvidia0", R_OK | W_OK) == 0 ? "this host has one" : NULL;
}

static rb_status find_gpus(const rb_placement_options *options, rb_gpu_list *visible,
                           const char **why_none) {
    RB_TRY(rb_cuda_list_gpus(visible, why_none));
    if (visible->count > 0) return RB_OK;
    const char *expected = expected_gpu();
    if (expected && !rb_backend_cuda() && options->backend == RB_BACKEND_AUTO) {
        rb_warn("the GPU stays idle, though %s: install the CUDA Toolkit and build again",
                expected);
        expected = NULL;
    }
    if (options->gpus.count > 0) expected = "--gpu asks for one";
    if (options->backend == RB_BACKEND_CUDA) expected = "--backend cuda asks for one";
    if (!expected) return RB_OK;
    return rb_fail("cannot use a GPU, though %s: %s; check with nvidia-smi, or use --backend cpu",
                   expected, *why_none);
}

static rb_status bind_on_node(const rb_world *world, const rb_placement_options *options,
                              const rb_gpu_list *node, rb_placement *placement) {
    int *chosen = calloc(world->node_size, sizeof *chosen), me = world->node_rank;
    if (!chosen) return rb_fail("out of host memory");
    rb_status status = rb_bind_gpus(node, world->node_size, &options->gpus, chosen);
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
    rb_text slice = rb_mig_slice_for(getenv("CUDA_VISIBLE_DEVICES"), world->node_rank);
    if (slice.text[0] && options->gpus.count == 0) setenv("CUDA_VISIBLE_DEVICES", slice.text, 1);
    RB_TRY(rb_world_agree(world, find_gpus(options, &visible, &why_none)));
    int64_t with_gpu = visible.count > 0;
    rb_world_reduce(world, &with_gpu, 1, RB_SUM_INT64);
    if (with_gpu == 0) {
        rb_note("running on the CPU, since %s", why_none);
        return RB_OK;
    }
    if (with_gpu < world->size)
        return rb_fail("only %" PRId64 " of the %d ranks can see a GPU; give one to each, or use "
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
        rb_note("%.0f ranks share one GPU; the result is the same, but it comes no sooner",
                most_sharers);
    return RB_OK;
}

static rb_status choose_threads(const rb_world *world, int asked, rb_placement *placement) {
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
    if (placement->cores == 1 && idle > 0 && asked != 1 && rb_launcher_rank() >= 0)
        rb_note("the launcher has pinned each rank to one core of %" PRId64 ", which slows reading "
                "and the CPU back end; add --bind-to none to mpirun, or --cpus-per-task to srun",
                online);
    return status;
}

rb_status rb_placement_open(const rb_world *world, const rb_placement_options *options,
                            rb_placement *placement) {
    *placement = (rb_placement){
        .device = {.backend = &rb_backend_cpu, .expects_gemm = options->expects_gemm}};
    placement->node_ranks = world->node_size;
    if (options->backend == RB_BACKEND_CPU && options->gpus.count > 0)
        return rb_fail_usage("--gpu and --backend cpu contradict each other; leave one out");
    if (options->backend != RB_BACKEND_CPU) RB_TRY(choose_gpu(world, options, placement));
    RB_TRY(choose_threads(world, options->threads, placement));
    return rb_world_agree(world, placement->device.backend->open(&placement->device));
}

void rb_placement_close(rb_placement *placement) {
    char message[RB_MESSAGE_BYTES] = "";
    rb_append(message, sizeof message, "%s", rb_message());
    /* By now the result is safe, or an earlier failure is the one to report. */
    if (placement->device.backend &&
        placement->device.backend->close(&placement->device) != RB_OK) {
        if (!message[0]) rb_warn("%s", rb_message());
        rb_set_message("%s", message);
    }
    placement->device.backend = NULL;
}

void rb_placement_imagine(rb_placement *placement, const rb_placement_options *options, int ranks,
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
    return !placement->device.backend->is_host && !placement->any_gpu_shared && rb_nccl_library();
}

static int64_t fair_share(int64_t free_bytes, int sharers) {
    int64_t share = free_bytes / sharers;
    return rb_max(share / 10 * 9 - LIBRARY_BYTES, share / 4);
}

rb_status rb_placement_resources(const rb_world *world, rb_placement *placement, int64_t cap,
                                 rb_resources *resources) {
    rb_device *device = &placement->device;
    int64_t device_free = 0;
    RB_TRY(rb_world_agree(world, device->backend->free_bytes(device, &device_free)));
    int64_t host = fair_share(rb_host_free_bytes(""), placement->node_ranks);
    int64_t least[] = {host, fair_share(device_free, (int)rb_max(1, placement->gpu_sharers)),
                       device->threads};
    rb_world_reduce(world, least, RB_COUNT(least), RB_MIN_INT64);

    *resources = (rb_resources){
        .backend = device->backend,
        .rates = device->backend->is_host ? rb_cpu_rates((int)least[2]) : placement->gpu.rates,
        .host_bytes = cap ? rb_min(cap, least[0]) : least[0],
        .device_bytes = cap ? rb_min(cap, least[1]) : least[1],
        .threads = (int)least[2],
    };
    rb_world_broadcast(world, &resources->rates, sizeof resources->rates, 0);
    return RB_OK;
}
