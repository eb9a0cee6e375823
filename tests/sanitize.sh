#!/usr/bin/env bash
# Runs the tests on the CPU back end under sanitizers: tests/sanitize.sh address|thread [PYTEST -k EXPRESSION]
# address is ASan with LeakSanitizer and UBSan.
set -euo pipefail
cd "$(dirname "$0")/.."

case ${1:-} in
address) sanitizers=address,undefined ;;
thread) sanitizers=thread ;;
*) echo "usage: $0 address|thread [EXPRESSION]" >&2 && exit 2 ;;
esac

export ROWBLOCK_BUILD=${ROWBLOCK_BUILD:-build}/$1
export ROWBLOCK_CMAKE_FLAGS="-DROWBLOCK_CUDA=OFF -DCMAKE_BUILD_TYPE=None ${ROWBLOCK_CMAKE_FLAGS:-}"
export CFLAGS="-O1 -g -fsanitize=$sanitizers -fno-sanitize-recover=all ${CFLAGS:-}"
export CXXFLAGS=$CFLAGS

# A finding must not pass for the status of a refusal. The shims load first.
export ASAN_OPTIONS=exitcode=99:detect_leaks=1:verify_asan_link_order=0:allocator_may_return_null=1
# Only the slow unwinder sees through libraries without frame pointers, to the one that leaked.
export LSAN_OPTIONS="suppressions='$PWD/tests/leaks.supp':print_suppressions=0:fast_unwind_on_malloc=0:malloc_context_size=12"
export UBSAN_OPTIONS=exitcode=99:print_stacktrace=1
# ThreadSanitizer cannot see how OpenMP and Open MPI order their own threads.
export TSAN_OPTIONS=exitcode=99:ignore_noninstrumented_modules=1
[[ $1 == address ]] || export OMP_THREAD_LIMIT=1 OMP_NUM_THREADS=1

# The sanitizers' own memory would spoil the tests that measure ours. With an expression, the only
# unit test is the library's.
PYTEST_ADDOPTS="${PYTEST_ADDOPTS:-} -k 'not test_memory and not little_memory and (${2:-test})'" tests/run.sh -E "${2:+unit\.[^l]|}slurm"
