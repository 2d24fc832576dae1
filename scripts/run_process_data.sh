#!/bin/bash
# Usage: bash scripts/run_process_data.sh [SRC_PATH] NAME [flags of convert]
# Writes the graph as MindRecord, to data_mr/NAME. Without SRC_PATH, NAME is a data set such as cora.

source "$(dirname "$0")/common.sh"
split_arguments "$@"
case ${#words[@]} in
    0) graph=() ;;
    1) [[ -e ${words[0]} ]] && graph=(--data_dir "${words[0]}") || graph=(--dataset "${words[0]}") ;;
    2) graph=(--data_dir "${words[0]}" --dataset "${words[1]}" --output "data_mr/${words[1]}") ;;
    *) refuse "too many arguments before the flags." ;;
esac
mindgcn convert "${graph[@]}" "${flags[@]}"
