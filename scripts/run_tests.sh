#!/bin/bash
# Usage: bash scripts/run_tests.sh [arguments of pytest]
# Tests on real graphs run if MINDGCN_TEST_DATA names the folder that holds them.
# Tests on MindSpore's GPU and Ascend plugins run if MINDGCN_TEST_TOOLS names the folder that holds pretend-card.

source "$(dirname "$0")/common.sh"
python=$(ready_python test)
for name in MINDGCN_TEST_DATA MINDGCN_TEST_TOOLS; do
    if [[ -n ${!name:-} ]]; then
        export "$name=$(cd "${!name}" && pwd)"
    fi
done
cd "$ROOT"
exec "$python" -m pytest -rfEs "$@"
