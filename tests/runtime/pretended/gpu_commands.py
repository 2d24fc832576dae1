"""Runs commands on MindSpore's GPU plugin, over a driver that does nothing. Run by test_cards.py.

Each argument is a command line. MindSpore's log, on stderr, names each operator that gets a CPU kernel.
"""

import sys

from src.cli import main
from src.framework import Tensor, ms, ops

ON_CPU = ops.Abs().set_device("CPU")


@ms.jit
def unfit_step(values):
    return ON_CPU(values) + 1


for case in sys.argv[1:]:
    print(f"CASE {case}", file=sys.stderr, flush=True)
    if case == "unfit":
        unfit_step(Tensor([1.0, 2.0])).asnumpy()
    else:
        print(f"ENDED {main(case.split())}", file=sys.stderr, flush=True)
