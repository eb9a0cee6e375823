#!/usr/bin/env bash
# One job on several nodes, which all see the files at the same paths:
#
#   submit nodes --nodes=8 kinship cohort.bed -o grm.h5
#
#SBATCH --job-name=rowblock
#SBATCH --nodes=2

# shellcheck source=jobs/slurm/common.sh
source "${ROWBLOCK_SLURM:-$(squeue -hj "$SLURM_JOB_ID" -o %o | sed -n '1s|/[^/]*\.sbatch.*||p')}/common.sh" || exit
become_ranks "$@"
