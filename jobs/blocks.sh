#!/usr/bin/env bash
# Joins the two-piece blocks of a puzzle by blocks.rule, from raw file to raw file.
#
#   jobs/blocks.sh [IN OUT [OPTIONS OF pairwise]]
#
# With no arguments it makes up 40,090 records, as two-piece.bin in the current folder.
#
#   ROWBLOCK  the program (by default it is built)
#   LAUNCHER  what starts the ranks, such as "mpirun -n 4 --bind-to none" (by default, one rank)
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/setup.sh"

if (($# == 1)); then
    say "usage: $0 [IN OUT [OPTIONS]]"
    exit 2
fi
provide_rowblock
read -ra launcher <<<"${LAUNCHER:-}"
in=${1:-two-piece.bin}
out=${2:-four-piece.bin}

force=()
if [[ " ${*:3} " == *" --force "* ]] || (($# == 0)); then
    force=(--force)
elif [[ -e $out ]]; then
    say "$out already exists; choose another name, or add --force"
    exit 1
fi

# Beside the output, where every rank can see it.
work=$(mktemp -d -- "$out.XXXXXX")
trap 'rm -r -- "$work"' EXIT

if (($# == 0)); then
    "$rowblock" gen "$work/made-up.h5" X=40090x11:u8:0..21
    "$rowblock" export "$work/made-up.h5" --format raw -o "$in" "${force[@]}"
fi
"$rowblock" import "$in" --format raw --cols 11 --dtype u8 -o "$work/blocks.h5"
"${launcher[@]}" "$rowblock" pairwise "$work/blocks.h5" --rule "$source_dir/jobs/blocks.rule" \
    -o "$work/fits.h5" "${@:3}"
"$rowblock" export "$work/fits.h5:/records" --format raw -o "$out" "${force[@]}"
