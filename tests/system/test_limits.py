"""Cores and memory under control groups, laid out as the kernel shows them."""

import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest
from conftest import ROOT
from control_groups import LAYOUTS, limited
from hypothesis import given
from hypothesis import strategies as st

from src.system import cgroups, process

GB = 10**9


@pytest.fixture(autouse=True)
def a_large_host(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(process, "_USERS_LIMITS", dict.fromkeys(process._USERS_LIMITS))
    monkeypatch.setattr(process, "visible_cores", lambda: 192)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=999 * GB))
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: SimpleNamespace(rss=GB))


@pytest.mark.parametrize("layout", LAYOUTS)
@given(levels=st.lists(st.none() | st.integers(1, 300), min_size=3, max_size=3))
def test_the_tightest_limit_of_the_own_group_and_its_ancestors_counts(tmp_path_factory, monkeypatch, layout, levels):
    groups = [{"cores": level, "memory": level and level * GB} for level in levels]
    monkeypatch.setattr(cgroups, "PROCESS", limited(tmp_path_factory.mktemp("host"), layout, groups))
    tightest = min(filter(None, levels), default=1000)
    assert process.core_count() == min(tightest, 192)
    assert process.available_bytes() == tightest * GB


@pytest.mark.parametrize("layout", LAYOUTS)
def test_workers_and_other_processes_share_a_limit(tmp_path, monkeypatch, layout):
    groups = [{"memory": 20 * GB, "held": 7 * GB}, {"cores": 7.5, "memory": 32 * GB, "held": 4 * GB}]
    monkeypatch.setattr(cgroups, "PROCESS", limited(tmp_path, layout, groups))
    assert process.available_bytes(4) == 17 * GB  # strangers hold 3
    assert process.available_bytes() == 14 * GB
    assert [process.core_count(workers) for workers in (1, 4, 16)] == [8, 2, 1]
    assert process.thread_limits(4) == {"OMP_NUM_THREADS": "2", "POLARS_MAX_THREADS": "2"}
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert process.core_count() == 3


@pytest.mark.parametrize(
    ("layout", "file", "text"),
    [("version 2", "memory.high", f"{5 * GB}"), ("version 1", "memory.stat", f"hierarchical_memory_limit {5 * GB}")],
)
def test_a_limit_that_throttles_or_lies_out_of_sight_counts_too(tmp_path, monkeypatch, layout, file, text):
    monkeypatch.setattr(cgroups, "PROCESS", limited(tmp_path, layout, [{"memory": 8 * GB}]))
    next(tmp_path.rglob("memory.stat")).with_name(file).write_text(text)
    assert process.available_bytes() == 5 * GB


def test_without_control_groups_the_whole_machine_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "PROCESS", tmp_path)
    assert (process.core_count(), process.available_bytes()) == (192, 1000 * GB)


IN_A_POD = """
import os, pathlib, sys
os.cpu_count, os.sched_getaffinity = lambda: 192, lambda _: range(192)
from src.system import cgroups, process
cgroups.PROCESS = pathlib.Path(sys.argv[1])
import src.cli
assert "numpy" not in sys.modules  # its threads start when it loads
process.take_over()
import polars
from src.framework import ms
from src.ops.cpu.threads import LIMITS
from src.runtime.device import use_device
ms.device_context.cpu.op_tuning.threads_num = print
use_device("CPU")
print(LIMITS[0], polars.thread_pool_size(), os.environ["OMP_NUM_THREADS"], process.thread_limits(3)["OMP_NUM_THREADS"])
"""


def test_a_command_in_a_pod_holds_every_library_to_its_quota(tmp_path):
    command = [sys.executable, "-c", IN_A_POD, limited(tmp_path, "version 2", [{"cores": 3}])]
    environment = {name: value for name, value in os.environ.items() if name not in process._USERS_LIMITS}
    assert subprocess.check_output(command, cwd=ROOT, env=environment, text=True).split() == ["3", "3", "3", "3", "1"]
