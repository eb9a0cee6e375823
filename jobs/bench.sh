#!/usr/bin/env bash
# Runs the benchmarks of docs/performance.md, each beside its peer. --help lists the groups.
# The GPU groups need a Python with CuPy and PyTorch, 40 GB on the GPU, and 10 GB in TMPDIR.
# Two of them also need flashlib and sentence-transformers in that Python.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/setup.sh"

build_rowblock
requirements=("$source_dir/jobs/bench/requirements.txt")
if (($# == 0)) || [[ $* == *cpu.join* ]]; then
    requirements+=("$source_dir/jobs/bench/requirements-join.txt")
fi
if (($# == 0)) || [[ $* == *library.on_cpu* ]]; then
    requirements+=("$source_dir/jobs/bench/requirements-library.txt")
fi
if (($# == 0)) || [[ $* == *scaling.pdgemm* ]]; then
    has_library scalapack-openmpi || install_packages libscalapack-openmpi-dev
fi
if [[ $* == *mock* ]]; then
    has_program tc || install_packages iproute2
fi
find_python "${requirements[@]}"
exec "$python" "$source_dir/jobs/bench/main.py" --binary "$build_dir/rowblock" "$@"
