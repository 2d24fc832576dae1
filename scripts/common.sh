# Shared by the scripts beside it, which all work in the current folder.

set -euo pipefail
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Prints the path of a Python that has all that mindgcn needs, and the named extras of pyproject.toml.
ready_python() {
    "${PYTHON:-$(command -v python3 || echo python)}" "$ROOT/scripts/environment.py" "$@" | tr -d '\r' # on Windows
}

# Runs this checkout's command line in place of the shell, so that signals reach it.
mindgcn() {
    local python
    python=$(ready_python)
    exec "$python" -c 'import sys; sys.path[0] = sys.argv.pop(1); from src.cli import main; sys.exit(main())' "$ROOT" "$@"
}

# Prints the calling script's opening comment.
usage() {
    sed -n '2,/^$/s/^# \{0,1\}//p' "$0"
}

refuse() {
    echo "Error: $1" >&2
    usage >&2
    exit 2
}

# Sets `words` to the arguments before the first flag, and `flags` to the rest.
split_arguments() {
    words=()
    while [[ $# -gt 0 && $1 != -* ]]; do
        words+=("$1")
        shift
    done
    flags=("$@")
    set +u # before bash 4.4, an empty array counts as unset
    if [[ " ${flags[*]} " =~ \ (-h|--help)\  ]]; then
        usage
        echo
    fi
}

# Sets `graph` to the flags for: a path and a name in it; a path; a name; or nothing, which is digits.
name_graph() {
    if [[ $# -eq 2 ]]; then
        graph=(--data_dir "$1" --dataset "$2")
    elif [[ $# -eq 0 && " ${flags[*]}" =~ \ --(dataset|data_dir|data_url|edges|nodes)[\ =] ]]; then
        graph=()
    elif [[ $# -eq 0 ]]; then
        graph=(--dataset digits)
    elif [[ " ${flags[*]}" =~ \ --data_(dir|url)[\ =] ]]; then
        graph=(--dataset "$1")
    elif [[ $1 == */* || $1 == *.* || -e $1 ]]; then
        graph=(--data_dir "$1")
    elif [[ -e data_mr/$1 || -e data_mr/${1}0 || -e data_mr/${1}00 ]]; then # one file or shards, from run_process_data.sh
        graph=(--data_dir "data_mr/$1")
    else
        graph=(--dataset "$1")
    fi
}
