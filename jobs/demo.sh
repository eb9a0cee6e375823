#!/usr/bin/env bash
# Sets up, builds, and runs the three operations on two ranks, each checked with --verify.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/setup.sh"

build_rowblock
mkdir -p "$build_dir/demo"
cd "$build_dir/demo"

on_two_ranks() {
    printf '\n$ mpirun -n 2 rowblock %s\n' "$*"
    mpirun --oversubscribe --bind-to none -n 2 "$build_dir/rowblock" "$@"
}

on_two_ranks devices
on_two_ranks gen in.h5 A=2000x1000 B=1000x1500 X=600x100:i32:1..10 w=100:f64:0.5 --force
on_two_ranks matmul in.h5:/A in.h5:/B -o c.h5 --verify --force
on_two_ranks outer in.h5:/X --weights in.h5:/w --shift 0.1 -o v.h5 --verify --force
on_two_ranks pairwise in.h5:/A --metric euclidean -o d.h5 --verify --force
on_two_ranks info v.h5

printf '\nAll three results passed. They are in %s, and the program is %s.\n' \
    "$PWD" "$build_dir/rowblock"
