#!/bin/bash
# Usage: bash scripts/run_distribute_train.sh WORKERS [NAME | PATH | PATH NAME] [flags of distribute]
# The graph is named as for run_train.sh. For several hosts, see docs/workers.md.

source "$(dirname "$0")/common.sh"
split_arguments "$@"
[[ ${words[0]} =~ ^[0-9]+$ || ${flags[0]} =~ ^(-h|--help)$ ]] || refuse "the first argument is the number of workers."
[[ ${#words[@]} -le 3 ]] || refuse "too many arguments before the flags."
name_graph "${words[@]:1}"
mindgcn distribute --worker_num "${words[0]:-2}" "${graph[@]}" "${flags[@]}"
