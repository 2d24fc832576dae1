import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from src.system import helper, process
from src.system.progress import warn_once


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(process, "core_count", lambda: 2)


def test_the_helper_makes_one_call_and_is_gone_afterwards():
    with helper.standing_by([]):
        pid = helper.begin(os.getpid)()
        assert helper.begin(os.getpid)() is None
    assert pid not in (None, os.getpid())
    assert not psutil.pid_exists(pid)


def test_with_one_core_there_is_no_helper(monkeypatch):
    monkeypatch.setattr(process, "core_count", lambda: 1)
    with helper.standing_by([]):
        assert helper.begin(os.getpid)() is None


@pytest.mark.parametrize(("modules", "call"), [(["no_such_module"], (len, bytes(1 << 20))), ([], (int, "x"))])
def test_a_helper_that_fails_leaves_the_work_to_the_caller_in_silence(modules, call, capfd):
    with helper.standing_by(modules):
        assert helper.begin(*call)() is None
    assert capfd.readouterr() == ("", "")


def test_its_warnings_reach_the_log(caplog):
    warn_once.cache_clear()
    with helper.standing_by([]):
        helper.begin(warn_once, "100% odd")()
    assert caplog.messages == ["100% odd"]


def test_it_imports_nothing_from_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(Path(__file__).parents[2]), *filter(os.path.isabs, sys.path)])
    with helper.standing_by([]):
        assert helper.begin(abs, -3)() == 3


def test_ctrl_c_ends_a_helper_at_work():
    before = psutil.Process().children()
    with pytest.raises(KeyboardInterrupt), helper.standing_by([]):
        helper.begin(time.sleep, 1000)
        raise KeyboardInterrupt
    assert psutil.Process().children() == before


def test_it_ends_when_its_parent_dies_without_a_word():
    program = """
import os
from src.system import helper, process
process.core_count = lambda: 2
with helper.standing_by([]):
    print(helper._idle[0].pid, flush=True)
    input()
    os._exit(1)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], cwd=Path(__file__).parents[2], **pipes) as parent:
        orphan = psutil.Process(int(parent.stdout.readline()))
    with suppress(psutil.NoSuchProcess):  # or it stays a zombie, where nothing collects orphans
        for _ in range(3000):
            if orphan.status() == psutil.STATUS_ZOMBIE:
                return
            time.sleep(0.01)
        pytest.fail("The helper is still running.")
