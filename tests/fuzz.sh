#!/usr/bin/env bash
# Fuzzes the rule compiler under ASan and UBSan, for the given number of seconds (600).
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/../jobs/setup.sh"
cd "$source_dir"

if ! has_program clang || ! compgen -G "$(clang -print-runtime-dir)/*fuzzer*" >/dev/null; then
    install_packages clang libclang-rt-dev
fi
work=$build_dir/fuzz
mkdir -p "$work/corpus"
cp jobs/*.rule "$work/corpus"
clang -std=c17 -D_GNU_SOURCE -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
    -Isrc tests/fuzz/rule.c src/rule/*.c src/base/{rule,status,text,type}.c -lm -o "$work/rule"
"$work/rule" -max_total_time="${1:-600}" -timeout=10 -max_len=4096 -dict=tests/fuzz/rule.dict \
    -artifact_prefix="$work/" -verbosity=0 -print_final_stats=1 "$work/corpus"
