#!/bin/bash
# Usage: bash scripts/run_train.sh [NAME | PATH] [flags of train]
#        bash scripts/run_train.sh PATH NAME [DEVICE_ID] [flags of train]
# NAME is cora, citeseer, pubmed, karate or digits (the default), or a graph in data_mr/.

source "$(dirname "$0")/common.sh"
split_arguments "$@"
[[ ${#words[@]} -le 3 ]] || refuse "too many arguments before the flags."
name_graph "${words[@]:0:2}"
mindgcn train "${graph[@]}" ${words[2]:+--device_id "${words[2]}"} "${flags[@]}"
