# shellcheck shell=bash
# What the job scripts share: the site's settings, and starting the ranks.
set -euo pipefail

scripts=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
own_site=${ROWBLOCK_SITE:-${XDG_CONFIG_HOME:-$HOME/.config}/rowblock/site.sh}
# shellcheck source=jobs/slurm/site.sh
source "$scripts/site.sh"
# shellcheck source=/dev/null
if [[ -n ${ROWBLOCK_SITE:-} || -f $own_site ]]; then source "$own_site"; fi

fail() {
    printf '%s\n' "$*" >&2
    exit 2
}

find_rowblock() {
    local place
    for place in "$scripts/../../../../bin" "$scripts/../../build"; do # installed, or a checkout
        if [[ -z $rowblock && -x $place/rowblock ]]; then rowblock=$(realpath "$place/rowblock"); fi
    done
    rowblock=${rowblock:-rowblock}
}

# Sets `output` to the value of -o among the arguments, and `output_at` to its place.
find_output() {
    local arguments=("$@") at
    output=
    for ((at = 1; at < $#; at++)); do
        # shellcheck disable=SC2034
        if [[ ${arguments[at - 1]} == -o ]]; then output=${arguments[at]} output_at=$at; fi
    done
    [[ -n $output ]] || fail "this job needs an output; add -o FILE"
}

# Becomes the launcher, which runs `rowblock COMMAND ARGUMENTS` on all the job's ranks.
become_ranks() {
    (($#)) || fail "name a command after the script, as in: matmul a.h5 b.h5 -o c.h5"
    load_modules
    find_rowblock
    local command=("$rowblock" "$1")
    case $1 in matmul | outer | kinship | pairwise | devices) command+=(--backend "$backend") ;; esac
    if [[ ${launcher[0]} == *srun ]]; then
        # Some releases of Slurm do not pass this on from sbatch.
        launcher+=(--cpus-per-task="${SLURM_CPUS_PER_TASK:-1}")
    else
        # mpirun starts one helper on each node, as a task, and its ranks get what that is given.
        unset SLURM_GPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_GPU_BIND SLURM_TRES_BIND
        if [[ -n ${SLURM_GPUS_ON_NODE:-} ]]; then export SLURM_GPUS_PER_NODE=$SLURM_GPUS_ON_NODE; fi
        export SRUN_CPUS_PER_TASK=$((${SLURM_CPUS_PER_TASK:-1} * ${SLURM_NTASKS_PER_NODE:-1}))
        launcher+=(--bind-to none)
    fi
    exec "${launcher[@]}" "${command[@]}" "${@:2}"
}
