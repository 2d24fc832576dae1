"""Compiles training steps on MindSpore's Ascend plugin, over a driver that does nothing. Run by test_cards.py.

Each argument is a JSON object of settings. MindSpore's log, on stderr, names the kernel that each operator gets.
"""

import ctypes
import json
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from src.config import ConfigGCN
from src.dataset import Dataset
from src.formats import load
from src.framework import Tensor, ms, ops
from src.graph import LabelColumn
from src.runtime.device import on_device, use_device
from src.splits.drawing import choose_split
from src.training.trainer import Trainer

LOAD_SIMULATION = "_ZN9mindspore6device6ascend24LoadSimulationApiSymbolsEv"


def start_simulation():
    ms.device_context.ascend.device_count = lambda: 1  # the empty driver counts none
    assert use_device() == ("Ascend", 0)
    library = ctypes.CDLL(str(Path(ms.__file__).parent / "lib/plugin/ascend/libmindspore_ascend_res_manager.so"))
    library[LOAD_SIMULATION]()
    with suppress(RuntimeError):  # starting the card loads the driver's functions over those of the simulation
        (Tensor([1.0]) + 1).asnumpy()
    library[LOAD_SIMULATION]()


def compile_step(settings):
    graph = load("karate")
    if settings.pop("multi_label", False):
        graph = replace(graph, labels=np.eye(2, dtype=bool)[graph.labels])
    if settings.pop("several", False):
        columns = tuple(map(LabelColumn, "abcd", [graph.class_names, ()] * 2))
        labels = np.column_stack([graph.labels, np.arange(graph.num_nodes, dtype=float)] * 2)
        graph = replace(graph, labels=labels, class_names=(), label_columns=columns)
    config = on_device(ConfigGCN(**settings), graph.num_nodes)
    Trainer(Dataset.of(graph, choose_split(graph), config)).epoch(0, 1)


ON_CPU = ops.Abs().set_device("CPU")


@ms.jit
def unfit_step(values):
    return ops.RightShift()(values, values), ON_CPU(values)


start_simulation()
for case in sys.argv[1:]:
    print(f"CASE {case}", file=sys.stderr, flush=True)
    try:
        if case == "unfit":
            unfit_step(Tensor([1, 2], ms.int32))[0].asnumpy()
        else:
            compile_step(json.loads(case))
    except RuntimeError as error:
        print(f"ENDED {' '.join(str(error).split())}", file=sys.stderr, flush=True)
