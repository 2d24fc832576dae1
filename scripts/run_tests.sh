#!/bin/bash
# Usage: bash scripts/run_tests.sh [arguments of pytest]
# Tests on real graphs run if MINDGCN_TEST_DATA names the folder that holds them.

source "$(dirname "$0")/common.sh"
python=$(ready_python test)
if [[ -n ${MINDGCN_TEST_DATA:-} ]]; then
    MINDGCN_TEST_DATA=$(cd "$MINDGCN_TEST_DATA" && pwd)
fi
cd "$ROOT"
exec "$python" -m pytest -rfEs "$@"
