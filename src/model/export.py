"""A network as one MINDIR or ONNX file, for graphs of any size.

Both take the same inputs: features (N, F) float32, and the E stored values of Â as rows (E,) int32, columns (E,) int32
and values (E,) float32, and then those of any readout. Both return probabilities (N, C) float32.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, version_converter

from ..errors import MindGCNError
from ..framework import Tensor, ms, nn
from ..gcn import GCN
from ..ops.product import entries
from ..ops.turns import exclusive
from ..system.atomic import atomic_path
from ..tasks.readout import WithReadout

OPSET, IR_VERSION = 16, 8  # the oldest in which ScatterElements adds
TRACED_NODES = 2


class Exported(nn.Cell):
    """The network with any readout, and the target's layer that turns its outputs into probabilities."""

    def __init__(self, network: GCN, output_layer: nn.Cell) -> None:
        super().__init__(auto_prefix=False)
        self.network, self.output_layer, self.in_dim = network, output_layer, network.layers[0].weight.shape[0]
        self.for_readout = network.readout.exported_inputs if isinstance(network, WithReadout) else {}
        self.has_readout = isinstance(network, WithReadout)
        if self.has_readout and not self.for_readout:
            raise MindGCNError("This kind of model cannot be exported. Use `predict` for its results.")

    def construct(self, features: Tensor, adjacency: Any, *for_readout: Tensor) -> Tensor:
        if self.has_readout:
            return self.output_layer(self.network.exported(adjacency, features, *for_readout))
        return self.output_layer(self.network(adjacency, features))


class _Sparse(nn.Cell):
    def __init__(self, whole: Exported) -> None:
        super().__init__(auto_prefix=False)
        self.whole = whole

    def construct(self, features: Tensor, rows: Tensor, columns: Tensor, values: Tensor, *more: Tensor) -> Tensor:
        return self.whole(features, entries(rows, columns, values, row_ids=features), *more)


@exclusive()
def export(whole: Exported, path: Path, metadata: dict[str, Any]) -> None:
    """The end of `path` picks the format. Only ONNX has a place for `metadata`."""
    suffix = path.suffix.lower()
    if suffix not in (".mindir", ".onnx"):
        raise MindGCNError(f"Cannot tell the format of {path} from its name. End it in .mindir or .onnx.")
    with atomic_path(path) as staged, tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder, f"gcn{suffix}")  # MindSpore refuses a path with spaces or Chinese in it
        if suffix == ".onnx":
            staged.write_bytes(_onnx(whole, scratch, metadata).SerializeToString())
        else:
            staged.write_bytes(_mindir(whole, scratch))


def _mindir(whole: Exported, scratch: Path) -> bytes:
    features = Tensor(shape=(None, whole.in_dim), dtype=ms.float32)
    listed = [Tensor(shape=(None,), dtype=kind) for kind in (ms.int32, ms.int32, ms.float32)]
    listed += [Tensor(shape=(None, *each.shape[1:]), dtype=Tensor(each).dtype) for each in whole.for_readout.values()]
    ms.export(_Sparse(whole), features, *listed, file_name=str(scratch), file_format="MINDIR")
    return scratch.read_bytes()


def _onnx(whole: Exported, scratch: Path, metadata: dict[str, Any]) -> onnx.ModelProto:
    """MindSpore writes only the dense form, so each product with Â is then swapped for a sparse one."""
    examples = [Tensor(np.ones((TRACED_NODES, width), np.float32)) for width in (whole.in_dim, TRACED_NODES)]
    names = {"input_names": ["features", "adjacency", *whole.for_readout], "output_names": ["probabilities"]}
    ms.onnx.export(whole, *examples, *map(Tensor, whole.for_readout.values()), file_name=str(scratch), **names)
    dense = version_converter.convert_version(onnx.load(scratch), OPSET).graph

    nodes = [
        helper.make_node("Constant", [], ["zero"], value_float=0.0),
        helper.make_node("Constant", [], ["second_axis"], value_ints=[1]),
        helper.make_node("Unsqueeze", ["rows", "second_axis"], ["rows_upright"]),
        helper.make_node("Unsqueeze", ["values", "second_axis"], ["values_upright"]),
    ]
    for node in dense.node:
        with_adjacency = node.op_type == "Gemm" and node.input[0] == "adjacency"
        nodes += _sparse_product(node.output[0], *node.input[1:]) if with_adjacency else [node]
    tensor = helper.make_tensor_value_info
    inputs = [
        tensor("features", TensorProto.FLOAT, ["nodes", whole.in_dim]),
        tensor("rows", TensorProto.INT32, ["entries"]),
        tensor("columns", TensorProto.INT32, ["entries"]),
        tensor("values", TensorProto.FLOAT, ["entries"]),
    ]
    for name, each in whole.for_readout.items():
        inputs.append(tensor(name, helper.np_dtype_to_tensor_dtype(each.dtype), ["examples", *each.shape[1:]]))
    width = dense.output[0].type.tensor_type.shape.dim[1].dim_value
    outputs = [tensor("probabilities", TensorProto.FLOAT, ["examples" if whole.has_readout else "nodes", width])]
    model = helper.make_model(
        helper.make_graph(nodes, "gcn", inputs, outputs, dense.initializer),
        producer_name="mindgcn",
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
    )
    helper.set_model_props(model, {name: json.dumps(value, ensure_ascii=False) for name, value in metadata.items()})
    onnx.checker.check_model(model, full_check=True)
    return model


def _sparse_product(result: str, dense: str, bias: str = "zero") -> list[onnx.NodeProto]:
    """result = Â · dense + bias."""
    gathered, messages, messages_shape, places, shape, start = (
        f"{result}/{name}" for name in ("gathered", "messages", "messages_shape", "places", "shape", "start")
    )
    return [
        helper.make_node("Gather", [dense, "columns"], [gathered], axis=0),
        helper.make_node("Mul", [gathered, "values_upright"], [messages]),
        helper.make_node("Shape", [messages], [messages_shape]),
        helper.make_node("Expand", ["rows_upright", messages_shape], [places]),
        helper.make_node("Shape", [dense], [shape]),
        helper.make_node("Expand", [bias, shape], [start]),
        helper.make_node("ScatterElements", [start, places, messages], [result], axis=0, reduction="add"),
    ]
