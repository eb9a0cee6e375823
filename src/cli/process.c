#include "cli/process.h"

#include "cli/console.h"
#include "cli/launcher.h"
#include "io/formats/hdf5/process.h"
#include "mpi/host.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static rb_context context;
rb_context *const rb_process = &context;

/* The library cannot do this, and falls back on the pedantic mode. */
static void keep_native_arithmetic(void) {
    static const char *const switches[] = {RB_CUBLAS_SWITCHES};
    for (int i = 0; i < RB_COUNT(switches); i++)
        if (getenv(switches[i])) setenv(switches[i], "0", 1);
}

void rb_process_start(void) {
    rb_context_start(&context);
    context.log = rb_console_log;
    context.progress = rb_console_progress;
    const char *folder = getenv("TMPDIR");
    if (folder && folder[0]) context.scratch_folder = folder;
    context.virtual_prefix = getenv("HDF5_VDS_PREFIX");

    signal(SIGXFSZ, SIG_IGN); /* so that a limit on file size is an error that we can explain */
    keep_native_arithmetic();
    rb_hdf5_skip_exit_handler();
    /* With this on, as many sites have it, Cray MPICH aborts unless the program was linked with
     * its GPU transport library. So that MPI gets only host memory from us. */
    setenv("MPICH_GPU_SUPPORT_ENABLED", "0", 1);
}

static bool names_a_gpu(const char *value) {
    return value && value[0] && value[0] != '-' && strcmp(value, "NoDevFiles") != 0;
}

/* Why this rank should have a GPU, for a message; or NULL. */
static const char *expected_gpu(void) {
    static const char *const grants[] = {"SLURM_STEP_GPUS", "SLURM_JOB_GPUS"};
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible) return names_a_gpu(visible) ? "CUDA_VISIBLE_DEVICES names one" : NULL;
    for (int i = 0; i < RB_COUNT(grants); i++)
        if (names_a_gpu(getenv(grants[i]))) return "Slurm granted one";
    /* A cgroup that withholds the GPU also makes this fail. */
    return access("/dev/nvidia0", R_OK | W_OK) == 0 ? "this host has one" : NULL;
}

static int64_t number_in(const char *variable) {
    const char *text = getenv(variable);
    return text ? rb_clamp(strtoll(text, NULL, 10), 0, INT32_MAX) : 0;
}

/* Slurm's memory grant. Some sites set no cgroup limit, and kill a job that exceeds it instead. */
static int64_t slurm_grant(void) {
    int64_t mebibytes = number_in("SLURM_MEM_PER_NODE");
    if (mebibytes == 0)
        mebibytes = number_in("SLURM_MEM_PER_CPU") * number_in("SLURM_CPUS_ON_NODE");
    return rb_min(mebibytes, INT32_MAX) * RB_MIB;
}

void rb_process_join(const rb_world *world, rb_placement_options *options) {
    context.world = world;
    context.device_options = options;
    context.threads = options->threads ? options->threads : rb_host_fair_cores(world->node_size);

    rb_text slice = rb_mig_slice_for(getenv("CUDA_VISIBLE_DEVICES"), world->node_rank);
    if (slice.text[0] && options->gpus.count == 0) setenv("CUDA_VISIBLE_DEVICES", slice.text, 1);
    options->expected_gpu = expected_gpu();
    options->granted_bytes = slurm_grant();
    options->has_launcher = rb_launcher_rank() >= 0;
}

static void note_signal(int number) {
    context.stop_cause = number == SIGUSR1 ? "SIGUSR1" : number == SIGTERM ? "SIGTERM" : "SIGINT";
}

void rb_stop_on_signals(void) {
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
}
