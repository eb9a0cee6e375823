#!/usr/bin/env bash
# A job array, in which each task computes some rows of the result, into OUT.parts/. submit adds a
# last job that stitches them into OUT. Submit it again, and only the missing work is done.
# OUT stands alone, so OUT.parts/ can then go, unless the arguments include --virtual.
#
#   submit array --array=0-15 pairwise vectors.h5 --top 10 -o near.h5
#
#SBATCH --job-name=rowblock
#SBATCH --nodes=1
#SBATCH --array=0-3

# shellcheck source=jobs/slurm/common.sh
source "${ROWBLOCK_SLURM:-$(squeue -hj "$SLURM_JOB_ID" -o %o | sed -n '1s|/[^/]*\.sbatch.*||p')}/common.sh" || exit

parts=$SLURM_ARRAY_TASK_COUNT
part=$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN))
((SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN == parts - 1)) ||
    fail "--array takes a range with no gaps, such as 0-15; tasks that are done cost nothing"

find_output "$@"
mkdir -p -- "$output.parts"
arguments=("$@")
arguments[output_at]=$output.parts/$part-of-$parts.h5
# These two are for the stitching alone. A virtual OUT may be reading this part, so it must stay.
for at in "${!arguments[@]}"; do
    if [[ ${arguments[at]} == --force ]]; then
        echo "--force does not apply to parts; to start afresh, remove $output.parts" >&2
    fi
    if [[ ${arguments[at]} =~ ^--(force|virtual)$ ]]; then unset 'arguments[at]'; fi
done
become_ranks "$1" --rows "$part/$parts" --resume "${arguments[@]:1}"
