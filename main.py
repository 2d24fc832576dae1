"""The ModelArts boot file, and the same as `mindgcn train`. It needs no installing.

Older images start it with an older Python, so this file keeps to syntax that all of them can read.
"""

import os
import subprocess
import sys
from pathlib import Path

OLDEST_PYTHON = (3, 10)
HERE = Path(__file__).resolve().parent
VENV = HERE / ".venv"


def main(command: str = "train") -> int:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(
            f"Error: mindgcn needs Python 3.10 or later, and this is {sys.version.split()[0]}. "
            "On ModelArts, choose an image with MindSpore 2.7.1 or later."
        )
    sys.path.insert(0, str(HERE))
    move_to_venv_if_lacking()
    try:
        from src import cli

        sys.argv.insert(1, command)
        return cli.main()
    except ModuleNotFoundError as error:
        sys.exit(
            f"Error: {error.name} is not installed for {sys.executable}. Use `bash {HERE}/scripts/run_train.sh`, which "
            "installs what is missing. A ModelArts job needs pip-requirements.txt in its code directory."
        )


def move_to_venv_if_lacking() -> None:
    """Once the scripts have made a .venv, a plain `python main.py` works too."""
    if VENV.exists() and Path(sys.prefix).resolve() != VENV.resolve():
        from scripts.environment import VENV_PYTHON, is_complete

        if VENV_PYTHON.exists() and not is_complete([]):
            if sys.platform == "win32":  # there, exec would return to the prompt at once and split paths at spaces
                sys.exit(subprocess.call([str(VENV_PYTHON), *sys.argv]))
            os.execv(VENV_PYTHON, [str(VENV_PYTHON), *sys.argv])


if __name__ == "__main__":
    sys.exit(main())
