#include "cli/launcher.h"

#include "base/common.h"
#include "mpi/world.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_open_mpi(void) {
    return strstr(rb_mpi_library().text, "Open MPI");
}

static int number_in(const char *variable, int otherwise) {
    const char *value = getenv(variable);
    return value ? (int)strtol(value, NULL, 10) : otherwise;
}

/* From mpirun, or from srun through one of its --mpi plugins. */
static int rank_for_mpi(void) {
    static const char *const variables[] = {
        "OMPI_COMM_WORLD_RANK", "PMIX_RANK",   "PMI_RANK",   "PMI_ID",
        "MPIRUN_RANK",          "PALS_RANKID", "ALPS_APP_PE"};
    for (int i = 0; i < RB_COUNT(variables); i++)
        if (getenv(variables[i])) return number_in(variables[i], 0);
    return -1;
}

/* A batch script has SLURM_PROCID too, but only srun's tasks have a step. */
static bool is_in_step(void) {
    return getenv("SLURM_STEP_ID");
}

/* Inside Slurm, mpirun starts its daemons as a job step, so its own variables take precedence. */
static bool is_from_mpirun(void) {
    return getenv("OMPI_COMM_WORLD_SIZE") || getenv("MPI_LOCALNRANKS") || !is_in_step();
}

/* 0 if the launcher does not say. */
static int launched_ranks(void) {
    if (!is_from_mpirun()) return number_in("SLURM_STEP_NUM_TASKS", 0);
    return number_in("OMPI_COMM_WORLD_SIZE", number_in("PMI_SIZE", 0));
}

int rb_launcher_rank(void) {
    return rank_for_mpi() < 0 && is_in_step() ? number_in("SLURM_PROCID", 0) : rank_for_mpi();
}

/* Open MPI aborts under an srun that has no plugin for it, before we could explain. Cray's MPI
 * needs none of the variables. */
bool rb_launcher_needs_mpi(void) {
    if (!is_from_mpirun() && launched_ranks() == 1) return false;
    return rank_for_mpi() >= 0 || (is_in_step() && !is_open_mpi());
}

/* A launcher makes each rank a process group leader, which a script's child is not. */
bool rb_launcher_awaits_process(bool may_be_scripted) {
    return launched_ranks() > 1 && rb_launcher_needs_mpi() && !isatty(STDIN_FILENO) &&
           (!may_be_scripted || getpgrp() == getpid());
}

rb_status rb_launcher_check(rb_context *ctx, int world_size) {
    int ranks = launched_ranks();
    if (ranks <= 1 || world_size > 1) return RB_OK;
    if (is_from_mpirun())
        return rb_fail(ctx,
                       "mpirun started %d ranks, but each finds itself alone; use the mpirun of "
                       "the MPI that rowblock was built with, which is %s",
                       ranks, rb_mpi_library().text);
    return rb_fail(ctx,
                   "srun started %d tasks, but each finds itself alone, since srun and %s do not "
                   "speak the same PMI; add --mpi=%s to srun (srun --mpi=list shows what it has), "
                   "or use mpirun inside sbatch",
                   ranks, rb_mpi_library().text, is_open_mpi() ? "pmix" : "pmi2");
}
