"""A Graph Convolutional Network on MindSpore: from a graph to predictions about it.

run = mindgcn.fit(mindgcn.load("cora"), hidden1=32)
run.test_accuracy; run.model.predict(other_graph); run.save("out")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .analysis.comparing import compare as compare
    from .analysis.inspecting import inspect as inspect
    from .config import ConfigGCN as ConfigGCN
    from .errors import MindGCNError as MindGCNError
    from .formats import load as load
    from .gcn import GCN as GCN
    from .gcn import GraphConvolution as GraphConvolution
    from .graph import Graph as Graph
    from .graph import Split as Split
    from .model.adjacency import normalized_adjacency as normalized_adjacency
    from .model.evaluation import evaluate as evaluate
    from .model.explain.explanation import Explanation as Explanation
    from .model.model import Model as Model
    from .model.model import load_model as load_model
    from .model.run import Run as Run
    from .pipeline import fit as fit
    from .pipeline import tune as tune

# Each name is imported on first use, so that `--help` does not wait for MindSpore.
_HOMES = {
    "normalized_adjacency": "model.adjacency",
    "compare": "analysis.comparing",
    "ConfigGCN": "config",
    "MindGCNError": "errors",
    "evaluate": "model.evaluation",
    "Explanation": "model.explain.explanation",
    "load": "formats",
    "GCN": "gcn",
    "GraphConvolution": "gcn",
    "Graph": "graph",
    "Split": "graph",
    "inspect": "analysis.inspecting",
    "Model": "model.model",
    "load_model": "model.model",
    "fit": "pipeline",
    "Run": "model.run",
    "tune": "pipeline",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
