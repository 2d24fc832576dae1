import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).resolve().parents[1]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# MindSpore's idle threads spin, so two of pytest-xdist's workers that shared their cores would slow each other tenfold.
if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cores[int(worker.removeprefix("gw")) % len(cores)]])


@pytest.fixture(scope="session")
def real_data():
    """The folder of real graphs."""
    folder = os.environ.get("MINDGCN_TEST_DATA")
    if not folder:
        pytest.skip("needs real graphs: set MINDGCN_TEST_DATA to the folder that holds them")
    return Path(folder).resolve()


@pytest.fixture
def mindgcn(tmp_path):
    """Runs the real command in a fresh process, in `tmp_path`, and checks that it ends with the given status."""

    def run(*words, status=0, env=None):
        result = subprocess.run(
            [sys.executable, "-m", "src", *map(str, words)],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(ROOT), **(env or {})},
            capture_output=True,
            text=True,
        )
        assert result.returncode == status, result.stdout + result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run


@pytest.fixture
def three_threads():
    """Every kernel shares its work, however little it is."""
    from src.ops.cpu.threads import LIMITS

    usual, LIMITS[:] = LIMITS.copy(), (3, 1)
    yield
    LIMITS[:] = usual
