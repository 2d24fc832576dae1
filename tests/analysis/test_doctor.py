import re

import pytest

from src.analysis import doctor as diagnosis
from src.cli import main
from src.framework import ms
from src.ops.product import Product

ONE = ["doctor", "--device_target", "CPU", "--aggregation", "dense", "--precision", "fp32"]


def rows(output):
    return re.findall(r"^(\w+) +(fp\d\d) .*?  (ok|FAILED.*)$", output, re.MULTILINE)


def test_a_sound_device_passes(capsys):
    assert main(["doctor", "--device_target", "CPU", "--precision", "fp16"]) == 0
    output = capsys.readouterr().out
    assert rows(output) == [(backend, "fp16", "ok") for backend in ("compiled", "portable", "dense")]
    assert output.startswith("```\n") and output.endswith("```\n") and ms.__version__ in output


def test_a_product_that_is_slightly_off_fails(capsys, monkeypatch):
    def construct(self, matrix, dense):
        return self.matmul(matrix, dense) * 1.001

    monkeypatch.setattr(Product, "construct", construct)
    monkeypatch.setattr(diagnosis, "kept", lambda *_: True)
    assert main(ONE) == 1
    output, errors = capsys.readouterr()
    assert rows(output) == [("dense", "fp32", "FAILED: wrong values, wrong gradients")]
    assert re.search(r"Dropout: +FAILED", output) and "2 of 2 checks failed" in errors


def test_a_chip_that_rounds_fp32_products_to_fp16_is_not_called_faulty(capsys, monkeypatch):
    def construct(self, matrix, dense):
        return self.matmul(matrix.astype(ms.float16).astype(ms.float32), dense.astype(ms.float16).astype(ms.float32))

    monkeypatch.setattr(Product, "construct", construct)
    monkeypatch.setattr(diagnosis, "multiplies_in_fp16", lambda _: True)
    assert main(ONE) == 0
    output = capsys.readouterr().out
    assert "multiplies fp32 matrices in fp16" in output
    assert max(map(float, re.findall(r"\d\.\de-\d\d", output))) > diagnosis.TOLERANCE["fp32"]


def test_what_the_device_raises_is_reported_and_the_other_checks_go_on(capsys, monkeypatch):
    def refuse(_):
        raise RuntimeError("No kernel for Gather\n----\nC++ Call Stack")

    monkeypatch.setattr(diagnosis, "Trainer", refuse)
    assert main(["doctor", "--device_target", "CPU"]) == 1
    assert [verdict for *_, verdict in rows(capsys.readouterr().out)] == [
        "FAILED: RuntimeError: No kernel for Gather"
    ] * 6


def test_an_absent_device_is_an_error(capsys):
    if "Ascend" in diagnosis.devices_present():
        pytest.skip("this machine has an Ascend card")
    assert main(["doctor", "--device_target", "Ascend"]) == 1
    output, errors = capsys.readouterr()
    assert output == "" and "no Ascend" in errors and "CPU" in errors
