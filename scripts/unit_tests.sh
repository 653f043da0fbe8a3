#!/usr/bin/env bash
# Usage: unit_tests.sh BUILD_FOLDER [CTEST_OPTION...]
# Runs CTest, which counts programs, and then prints how many tests each of them ran.
set -uo pipefail
build=$1
shift

ctest --test-dir "$build" --output-on-failure --no-tests=error "$@"
status=$?
awk '
    /^[0-9]+\/[0-9]+ Test: / { name = $3 }
    /^\[==========\] [0-9]+ tests? from .* ran/ { ran[name] = $2; order[++programs] = name }
    /^\[  PASSED  \] [0-9]+ test/ { passed[name] = $4 }
    /^\[  SKIPPED \] [0-9]+ test/ { skipped[name] = $4 }
    function row(label, r, p, s) { printf "%-18s %4d passed, %d failed, %d skipped\n", label, p, r - p - s, s }
    END {
        for (i = 1; i <= programs; i++) {
            name = order[i]
            row(name, ran[name], passed[name], skipped[name])
            all_ran += ran[name]; all_passed += passed[name]; all_skipped += skipped[name]
        }
        row("total", all_ran, all_passed, all_skipped)
    }' "$build/Testing/Temporary/LastTest.log"
exit $status
