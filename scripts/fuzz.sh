#!/usr/bin/env bash
# Usage: fuzz.sh SECONDS [TARGET...]
# Builds the fuzzer, and runs the targets side by side at the lowest priority. Fails if one of them finds something.
set -euo pipefail
cd "$(dirname "$0")/.."
[[ ${1:-} =~ ^[1-9][0-9]*$ ]] || { echo "usage: scripts/fuzz.sh SECONDS [TARGET...]" >&2 && exit 2; }
seconds=$1
shift
seeds=$PWD/tests/fuzz/seeds
[ $# -gt 0 ] || set -- $(ls "$seeds")
for target in "$@"; do
    [ -d "$seeds/$target" ] || { echo "unknown target $target; choose from:" $(ls "$seeds") >&2 && exit 2; }
done

scripts/setup.sh ccache clang-19 libclang-rt-19-dev
build=$PWD/build-fuzz
# CMAKE_FLAGS holds several words.
cmake -S . -B "$build" -G Ninja --log-level=WARNING -DCMAKE_UNITY_BUILD=ON -DSUREFOOT_FUZZ=clang++-19 \
    -DSUREFOOT_CARGO_DIR="${CARGO_TARGET_DIR:-$PWD/build/cargo}" ${CMAKE_FLAGS:-}
cmake --build "$build" --target fuzzer

# The program and libsurefoot.so each have a copy of the parsers. llama.cpp leaks when it refuses a model.
export ASAN_OPTIONS=detect_odr_violation=0:detect_leaks=0:quarantine_size_mb=16:malloc_context_size=0
ASAN_OPTIONS+=:detect_stack_use_after_return=0
# A JSON object ends in an empty member, which takes room in the code from Clang and none in that from GCC.
ASAN_OPTIONS+=:new_delete_type_mismatch=0
campaign() {
    mkdir -p "$build/runs/$1/corpus"
    cd "$build/runs/$1"
    rm -f {finding,crash,oom,timeout}-*
    TIMEFORMAT='%0R s, of which %0U + %0S s on a core'
    time SUREFOOT_FUZZ_TARGET=$1 nice -n 19 "$build/tests/fuzz/fuzzer" corpus "$seeds/$1" -max_total_time="$seconds" \
        -timeout=120 -rss_limit_mb=2048 -max_len=4096 -entropic=0 -print_final_stats=1
}
for target in "$@"; do (campaign "$target" || echo "stopped early") &>"$build/$target.log" & done
wait

status=0
for target in "$@"; do
    log=$build/$target.log
    echo "$target: $(sed -n 's/^stat::number_of_executed_units: *//p' "$log") inputs in $(grep -a 'on a core$' "$log")"
    if grep -aE '^(finding-|SUMMARY|stopped early)' "$log"; then status=1; fi
done
[ $status -eq 0 ] || echo "The inputs are in $build/runs, and the logs in $build." >&2
exit $status
