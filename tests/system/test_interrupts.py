import sys
from importlib import import_module

import pytest

from src.system import interrupts


def test_ctrl_c_during_an_import_lets_it_finish_but_starts_no_training(tmp_path, monkeypatch):
    (tmp_path / "slow_library.py").write_text("import signal\nsignal.raise_signal(signal.SIGINT)")
    monkeypatch.syspath_prepend(tmp_path)
    reached = []
    with pytest.raises(KeyboardInterrupt), interrupts.outside_imports():
        import_module("slow_library")
        with interrupts.deferred():
            reached.append("training")
    assert sys.modules.pop("slow_library") and not reached
