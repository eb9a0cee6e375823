#!/usr/bin/env bash
# A job that outlasts its time limit. Two minutes before the end it saves its work, and puts itself
# back in the queue. It goes on in the same way after pre-emption or a dead node.
#
#   submit long --time=04:00:00 outer x.h5 -o v.h5
#
#SBATCH --job-name=rowblock
#SBATCH --nodes=1
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120

# shellcheck source=jobs/slurm/common.sh
source "${ROWBLOCK_SLURM:-$(squeue -hj "$SLURM_JOB_ID" -o %o | sed -n '1s|/[^/]*\.sbatch.*||p')}/common.sh" || exit

# Slurm cannot reach the ranks of mpirun, so the signal comes here and is passed on.
is_out_of_time=false
trap 'is_out_of_time=true; kill -USR1 "${ranks:-}" 2>/dev/null || true' USR1
find_output "$@"
become_ranks "$1" --resume "${@:2}" &
ranks=$!
while kill -0 "$ranks" 2>/dev/null; do wait "$ranks" || true; done # a signal ends a wait early
wait "$ranks" && exit

# A signal that comes while the ranks start kills them, and gives another status than 75.
status=$?
if ((status == 75)) || $is_out_of_time; then
    ((${SLURM_RESTART_COUNT:-0} < most_requeues)) ||
        fail "$output is unfinished after $most_requeues requeues; submit again, with more time"
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
