#!/usr/bin/env bash
# The last step of a job array. It takes the number of parts, and then the array's own arguments.
#
#SBATCH --job-name=rowblock-stitch
#SBATCH --ntasks=1

# shellcheck source=jobs/slurm/common.sh
source "${ROWBLOCK_SLURM:-$(squeue -hj "$SLURM_JOB_ID" -o %o | sed -n '1s|/[^/]*\.sbatch.*||p')}/common.sh" || exit

find_output "${@:2}"
options=(-o "$output")
for argument; do
    if [[ $argument =~ ^--(force|virtual)$ ]]; then options+=("$argument"); fi
done
become_ranks stitch "${options[@]}" -- "$output.parts"/*-of-"$1".h5
