#!/usr/bin/env bash
# Checks the format, and runs the linters and the type checker. With --fix it reformats first.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/../jobs/setup.sh"
cd "$source_dir"

missing=()
for tool in clang-format clang-tidy shellcheck; do has_program $tool || missing+=("$tool"); done
has_program clang-tidy || missing+=(libomp-dev)
install_packages "${missing[@]}"
find_python tests/requirements.txt tests/requirements-lint.txt
[[ -f $build_dir/compile_commands.json ]] || build_rowblock

files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

if [[ ${1:-} == --fix ]]; then
    files '*.[ch]' '*.cpp' '*.cu' '*.cuh' | xargs -0 clang-format -i
    "$python" -m ruff format --quiet . jobs/scaling
fi

say clang-format
files '*.[ch]' '*.cpp' '*.cu' '*.cuh' | xargs -0 clang-format --dry-run --Werror
say shellcheck
files '*.sh' '*.sbatch' '*.bash' .ci/run jobs/slurm/submit | xargs -0 shellcheck --external-sources
say ruff
"$python" -m ruff format --check --quiet . jobs/scaling
"$python" -m ruff check --quiet . jobs/scaling
say mypy
"$python" -m mypy --strict --ignore-missing-imports --cache-dir "$build_dir/mypy" jobs jobs/scaling
"$python" -m mypy --strict --ignore-missing-imports --cache-dir "$build_dir/mypy" src/python/rowblock
say clang-tidy # not of the kernels, since it cannot parse CUDA 13
files '*.c' '*.cpp' | xargs -0 -n 4 -P "$(nproc)" clang-tidy --quiet -p "$build_dir" 2> >(grep -v 'warnings\? generated' >&2)
