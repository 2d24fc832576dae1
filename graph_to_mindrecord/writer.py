"""Turns a graph into MindRecord, by default Cora into data_mr/cora. The same as `mindgcn convert`."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    from main import main

    sys.exit(main("convert"))
