"""Choosing a device and a backend, on machines that the tests describe."""

import os
import platform
from types import SimpleNamespace

import pytest

from src.config import ConfigGCN
from src.errors import MindGCNError
from src.framework import ms
from src.runtime import cards, device, ranks

on_cpu = pytest.mark.skipif(device.devices_present() != ("CPU",), reason="describes machines without a working card")


@pytest.fixture
def environment(monkeypatch):
    """A copy of the variables, without those of a job, which a test may change freely."""
    own = ("MS_", "RANK_", "HCCL_", "ASCEND_", "DEVICE_ID", "CUDA_HOME", ranks.LAUNCHER)
    monkeypatch.setattr(os, "environ", {name: text for name, text in os.environ.items() if not name.startswith(own)})
    return os.environ


@pytest.mark.parametrize(
    ("variables", "kind", "number"),
    [
        ({}, "Ascend", 0),
        ({"ASCEND_DEVICE_ID": "3", "DEVICE_ID": "5"}, "Ascend", 3),
        ({"DEVICE_ID": "5"}, "Ascend", 5),
        ({"ASCEND_DEVICE_ID": "3"}, "GPU", 0),
        ({"ASCEND_DEVICE_ID": "0", "DEVICE_ID": "5", "MS_ROLE": "MS_WORKER"}, "Ascend", 5),
    ],
)
def test_each_worker_takes_its_own_card(environment, variables, kind, number):
    environment |= variables
    assert ranks.card_number(kind) == number


def test_a_list_of_cards_in_the_variable_is_refused(environment):
    environment["DEVICE_ID"] = "0,1"
    with pytest.raises(MindGCNError, match="DEVICE_ID is '0,1'"):
        ranks.card_number("Ascend")


def test_workers_on_ascend_wait_for_rank_0_unless_the_user_has_set_a_limit(environment):
    environment |= {"MS_ROLE": "MS_WORKER", "DEVICE_ID": "5", "ASCEND_DEVICE_ID": "0", "HCCL_EXEC_TIMEOUT": "600"}
    ranks.prepare_worker()
    found = [environment[name] for name in ("HCCL_CONNECT_TIMEOUT", "HCCL_EXEC_TIMEOUT", "ASCEND_DEVICE_ID")]
    assert found == ["7200", "600", "5"]


def test_workers_are_refused_outside_linux(environment, monkeypatch):
    monkeypatch.setattr(ranks, "sys", SimpleNamespace(platform="darwin"))
    with pytest.raises(MindGCNError, match="Linux only"):
        ranks.prepare_worker()


@on_cpu
@pytest.mark.parametrize(
    ("system", "machine", "has_nvcc", "load_error", "words"),
    [
        ("Linux", "x86_64", False, "", "CUDA_HOME does not name a folder that holds bin/nvcc. Install CUDA 11.6"),
        ("Linux", "x86_64", True, "", "could not load its plugin for the CUDA in"),
        (
            "Linux",
            "x86_64",
            True,
            "Load dynamic library: libmindspore_ascend.so.2 failed. libge_runner.so: cannot open shared object file\n"
            "Load dynamic library: libmindspore_gpu.so.11.6 failed. libcudnn.so.8: cannot open shared object file\n",
            "The library libcudnn.so.8 was not found. Install CUDA 11.6 with cuDNN 8",
        ),
        ("Linux", "aarch64", True, "", "GPU only on x86 Linux"),
        ("Windows", "AMD64", True, "", "GPU only on x86 Linux"),
    ],
)
def test_the_owner_of_a_gpu_learns_why_it_is_not_used(
    environment, monkeypatch, tmp_path, system, machine, has_nvcc, load_error, words
):
    config = device.on_device(ConfigGCN(), 10)
    (tmp_path / "bin").mkdir()
    environment |= {"PATH": str(tmp_path / "bin"), "CUDA_HOME": str(tmp_path)}
    monkeypatch.setattr(cards, "DEVICE_FILES", dict.fromkeys(cards.KINDS, "no-such-file"))
    assert "card" not in " ".join(device.describe(config))

    for name in ["nvidia-smi"] + ["nvcc"] * has_nvcc:
        (tmp_path / "bin" / name).touch(0o755)
    monkeypatch.setattr(cards, "platform", SimpleNamespace(system=lambda: system, machine=lambda: machine))
    context = SimpleNamespace(load_plugin_error=lambda: load_error)
    monkeypatch.setattr(cards, "MSContext", SimpleNamespace(get_instance=lambda: context))
    assert device.describe(config)[-1].startswith("No GPU card can be used here.")
    assert words in device.describe(config)[-1]


@on_cpu
@pytest.mark.parametrize(("release", "cann"), [("2.7.1.post1", "8.3"), ("2.7.2", "8.5"), ("2.10.0", "9.1")])
def test_the_cann_to_install_matches_mindspore(monkeypatch, release, cann):
    monkeypatch.setattr(cards, "platform", SimpleNamespace(system=lambda: "Linux", machine=lambda: "aarch64"))
    monkeypatch.setattr(ms, "__version__", release)
    with pytest.raises(MindGCNError, match=f"There is no Ascend here.*Install CANN {cann},"):
        device.use_device("Ascend")


def test_a_card_is_bound_by_its_number_and_computes_deterministically(environment, monkeypatch):
    calls = []
    monkeypatch.setattr(device, "_in_use", [])
    monkeypatch.setattr(cards, "count", {"Ascend": 8, "GPU": 0}.get)
    monkeypatch.setattr(ms, "set_device", lambda *given: calls.append(given))
    monkeypatch.setattr(ms, "set_deterministic", calls.append)
    with pytest.raises(MindGCNError, match="no Ascend 8: MindSpore counts 8"):
        device.use_device("auto", 8)
    environment["ASCEND_DEVICE_ID"] = "6"
    small, large = (device.on_device(ConfigGCN(), nodes) for nodes in (8192, 8193))
    assert calls == [("Ascend", 6), True]
    assert (small.precision, small.aggregation, large.aggregation) == ("fp16", "dense", "portable")
    with pytest.raises(MindGCNError, match="On Ascend, use --aggregation auto"):
        device.on_device(ConfigGCN(aggregation="compiled"), 10)


@on_cpu
def test_without_custom_operators_auto_is_portable_and_compiled_is_refused(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(device, "kernel_route", lambda: None)
    config = device.on_device(ConfigGCN(), 10)
    assert config.aggregation == "portable" and "custom operators" in device.describe(config)[1]
    with pytest.raises(MindGCNError, match="On macOS, use --aggregation auto"):
        device.on_device(ConfigGCN(aggregation="compiled"), 10)
