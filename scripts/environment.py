"""Prints the path of a Python that has mindgcn's dependencies, and those of the extras named as arguments.

That is this Python if nothing is missing, or else the checkout's .venv, which is made or completed. An installed
MindSpore is never replaced, since on Ascend it is matched to the driver: the .venv builds on that Python's packages.
"""

import importlib.util
import shutil
import site
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
VENV_PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
PYTHONS = ("3.12", "3.11", "3.10")  # those for which both MindSpore and mindgcn exist
INSIDE = "--inside-venv"  # marks the call that this script makes to itself


def requirements(extras: "list[str]") -> "list[str]":
    toml = importlib.import_module("tomllib" if sys.version_info >= (3, 11) else "pip._vendor.tomli")
    project = toml.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    wanted = project["dependencies"] + [line for extra in extras for line in project["optional-dependencies"][extra]]
    return [line for line in wanted if not (line.startswith("mindspore") and mindspore_folder())]


def mindspore_folder() -> str:
    spec = importlib.util.find_spec("mindspore")
    return str(Path(spec.origin).parent) if spec and spec.origin else ""


def is_complete(extras: "list[str]") -> bool:
    from importlib.metadata import version

    try:
        from packaging.requirements import Requirement  # comes with matplotlib

        return all(
            needed.specifier.contains(version(needed.name), prereleases=True)
            for needed in map(Requirement, requirements(extras))
            if needed.marker is None or needed.marker.evaluate()
        )
    except ImportError:
        return False


def make_venv() -> None:
    tell(f"Making {VENV}, since {sys.executable} lacks packages. This happens once.")
    if subprocess.call([sys.executable, "-m", "venv", str(VENV)], stdout=sys.stderr):
        shutil.rmtree(VENV, ignore_errors=True)
        sys.exit(f"Error: cannot make {VENV}. Check that the folder is writable; on Debian, install python3-venv.")
    if mindspore_folder():
        # --system-site-packages would miss a MindSpore that is itself in a virtual environment.
        folders = dict.fromkeys([str(Path(mindspore_folder()).parent), *site.getsitepackages()])
        lines = "".join(f"import site; site.addsitedir({folder!a})\n" for folder in folders)
        (next(VENV.rglob("site-packages")) / "installed_mindspore.pth").write_text(lines, encoding="utf-8")


def complete_venv(extras: "list[str]", installed_mindspore: str) -> None:
    """Runs in the .venv."""
    if installed_mindspore not in ("", mindspore_folder()):
        sys.exit(f"Error: {VENV} would not use the MindSpore in {installed_mindspore}. Remove that .venv, and repeat.")
    if not is_complete(extras):
        tell(f"Installing what is missing into {VENV}.")
        install = [sys.executable, "-m", "pip", "install", "--prefer-binary"]  # old systems lack the newest wheels
        if subprocess.call([*install, *requirements(extras)], stdout=sys.stderr):
            sys.exit("Error: pip could not install the packages. Its reason is above; PIP_INDEX_URL names a mirror.")
    print(VENV_PYTHON)


def another_python() -> str:
    this = f"{sys.executable} is Python {sys.version.split()[0]}, and mindgcn needs {PYTHONS[-1]} to {PYTHONS[0]}"
    if mindspore_folder():
        sys.exit(f"Error: {this}, with MindSpore 2.7.1 or later. Set PYTHON to one of those.")
    for python in filter(None, (shutil.which(f"python{number}") for number in PYTHONS)):
        if subprocess.call([python, "-c", ""], stderr=subprocess.DEVNULL) == 0:  # pyenv lists some that it cannot run
            return python
    sys.exit(f"Error: {this}. Install one of those, or set PYTHON to it.")


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def main(arguments: "list[str]") -> int:
    if arguments[:1] == [INSIDE]:
        complete_venv(arguments[2:], arguments[1])
        return 0
    if f"{sys.version_info.major}.{sys.version_info.minor}" not in PYTHONS:
        return subprocess.call([another_python(), __file__, *arguments])
    if is_complete(arguments):
        print(sys.executable)
        return 0
    if not VENV_PYTHON.exists():
        make_venv()
    return subprocess.call([str(VENV_PYTHON), __file__, INSIDE, mindspore_folder(), *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
