#!/usr/bin/env bash
# One job on all the GPUs of one node:
#
#   submit one-node matmul a.h5 b.h5 -o c.h5
#
#SBATCH --job-name=rowblock
#SBATCH --nodes=1

# shellcheck source=jobs/slurm/common.sh
source "${ROWBLOCK_SLURM:-$(squeue -hj "$SLURM_JOB_ID" -o %o | sed -n '1s|/[^/]*\.sbatch.*||p')}/common.sh" || exit
become_ranks "$@"
