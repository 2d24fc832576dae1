#!/bin/bash
# Usage: bash scripts/run_eval.sh [NAME | PATH] [MODEL] [flags of evaluate]
#        bash scripts/run_eval.sh PATH NAME [MODEL] [flags of evaluate]
# The graph is named as for run_train.sh. MODEL is a run folder or its gcn.ckpt, by default train/latest.

source "$(dirname "$0")/common.sh"
split_arguments "$@"
[[ ${#words[@]} -le 3 ]] || refuse "too many arguments before the flags."
model=
if [[ ${#words[@]} -eq 3 || ${words[1]} == */* || ${words[1]} == *.ckpt || -e ${words[1]:-/dev/null}/model.json ]]; then
    model=${words[${#words[@]} - 1]}
    words=("${words[@]:0:${#words[@]}-1}")
fi
[[ $model != *.ckpt ]] || model=$(dirname "$model")
name_graph "${words[@]}"
mindgcn evaluate "${graph[@]}" ${model:+--model "$model"} "${flags[@]}"
