#!/usr/bin/env bash
# Sets up, builds, and runs the three operations on two ranks, each checked with --verify.
# MPIRUN names another launcher than mpirun.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$(realpath "$0")")/setup.sh"

if (($#)); then
    echo "usage: ${0##*/}    runs matmul, outer and pairwise on two ranks, and verifies them"
    [[ $1 == -h || $1 == --help ]] && exit || exit 2
fi

provide_rowblock
if is_installed; then folder="rowblock-demo"; else folder=$build_dir/demo; fi
mkdir -p "$folder"
cd "$folder"

# Open MPI would refuse two ranks on one core.
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe

on_two_ranks() {
    printf '\n$ mpirun -n 2 rowblock %s\n' "$*"
    "${MPIRUN:-mpirun}" --bind-to none -n 2 "$rowblock" "$@"
}

on_two_ranks devices
on_two_ranks gen in.h5 A=2000x1000 B=1000x1500 X=600x100:i32:1..10 w=100:f64:0.5 --force
on_two_ranks matmul in.h5:/A in.h5:/B -o c.h5 --verify --force
on_two_ranks outer in.h5:/X --weights in.h5:/w --shift 0.1 -o v.h5 --verify --force
on_two_ranks pairwise in.h5:/A --metric euclidean -o d.h5 --verify --force
on_two_ranks info v.h5

printf '\nAll three results passed. They are in %s, and the program is %s.\n' \
    "$PWD" "$rowblock"
