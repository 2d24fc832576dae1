"""The ModelArts boot file, and the same as `mindgcn train`. It needs no installing.

Older images start it with an older Python, so this file keeps to syntax that all of them can read.
"""

import sys
from pathlib import Path

OLDEST_PYTHON = (3, 10)
HERE = Path(__file__).resolve().parent


def main() -> int:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(
            f"Error: mindgcn needs Python 3.10 or later, and this is {sys.version.split()[0]}. "
            "On ModelArts, choose an image with MindSpore 2.7.1 or later."
        )
    sys.path.insert(0, str(HERE))
    try:
        from src import cli

        return cli.main(["train", *sys.argv[1:]])
    except ModuleNotFoundError as error:
        sys.exit(
            f"Error: {error.name} is not installed for {sys.executable}. Use `bash {HERE}/scripts/run_train.sh`, which "
            "installs what is missing. A ModelArts job needs pip-requirements.txt in its code directory."
        )


if __name__ == "__main__":
    sys.exit(main())
