"""Every setting, declared once: a field here is a flag, a key of a YAML file, and a keyword of `fit`."""

import datetime
import difflib
import math
import numbers
import os
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

from .errors import MindGCNError

_headings: list[str] = []


def heading(title: str) -> None:
    """The settings that follow are listed under this title by `--help`."""
    _headings.append(title)


def setting(default: Any, meaning: str, *choices: str, low: float = 0, high: float = math.inf) -> Any:
    """A field that takes one of `choices`, or a number from `low` up to but not including `high`."""
    rules = {"meaning": meaning, "choices": choices, "low": low, "high": high, "heading": _headings[-1]}
    return field(default=default, metadata=rules)


@dataclass(frozen=True)
class ConfigGCN:
    """The defaults are the settings of Kipf & Welling (2017), which are the `paper` preset."""

    heading("Choosing and repeating")
    preset: str | None = setting(
        None, "Where unnamed settings come from; paper on the citation sets, else auto", "paper", "auto", "best"
    )
    seed: int = setting(123, "Seed of the weights, dropout and sampling", high=2**31)
    runs: int = setting(1, "Train this many consecutive seeds, and report mean and deviation", low=1)

    heading("Shaping the network")
    hidden1: int = setting(16, "Units in each hidden layer", low=1, high=16_385)
    layers: int = setting(2, "Graph convolutions", low=1, high=129)
    activation: str = setting(
        "relu",
        "The non-linearity after each hidden layer",
        *("relu", "elu", "gelu", "leaky_relu", "tanh", "sigmoid", "silu", "none"),
    )
    layer: Any = None  # a Cell of your own in place of GraphConvolution. Only Python can give one, so it has no flag
    bias: bool = setting(False, "Add a bias in each layer")
    skip: bool = setting(False, "Give each layer a linear path that bypasses the neighbours")
    norm: str = setting("none", "Normalisation of hidden layers", "none", "layer", "batch")
    head: bool = setting(False, "End with a linear layer after the convolutions")
    input_norm: bool = setting(False, "Scale the propagated features to unit length, then batch-normalise them")

    heading("Using the edges")
    hops: int = setting(1, "Reach of a convolution: 1 is Â, K > 1 is the mean of Â⁰..Âᴷ, 0 ignores the edges", high=65)
    teleport: float = setting(0.0, "With hops above 1, each further hop weighs this share less than the last", high=1)
    directed: bool = setting(False, "Keep the direction of edges: a node aggregates from those that point to it")
    adjacency_norm: str = setting(
        "symmetric", "How Â is normalised; random_walk takes the mean over the neighbours", "symmetric", "random_walk"
    )
    self_loop_weight: float = setting(1.0, "λ in A + λI", low=1e-6)
    learn_self_loop: bool = setting(False, "Learn λ, starting from self_loop_weight")

    heading("Choosing the inputs")
    own_columns: bool = setting(True, "Use the nodes' features; without them, the inputs come from the edges alone")
    table_columns: bool = setting(True, "Use the columns of a node table also where there is a matrix of features")
    row_normalize: bool = setting(True, "Divide count features by their sum per node")
    quantiles: bool = setting(False, "Map each column of numbers to the quantiles of a normal distribution")
    aggregates: bool = setting(False, "Add degrees, and the mean, maximum and minimum of the neighbours' columns")
    spread_labels: bool = setting(False, "Add what the training labels of other nodes say, spread over the edges")
    position: bool = setting(False, "Add each node's degrees and its place among the graph's communities")
    as_of: str | None = setting(None, "The present, from which the age of each date counts; by default the latest date")

    heading("Training longer or faster")
    epochs: int = setting(200, "Most passes over the training nodes", low=1)
    early_stopping: int = setting(10, "Stop after this many epochs without improvement; 0 is off")
    monitor: str = setting(
        "loss",
        "What picks the best epoch on the validation nodes; score is the metric that suits the target",
        *("loss", "score", "accuracy", "f1_macro", "f1_micro", "average_precision", "auc", "r2"),
    )
    learning_rate: float = setting(0.01, "Step size", low=1e-12)
    optimizer: str = setting("adam", "Adam, or SGD with momentum", "adam", "sgd")
    momentum: float = setting(0.9, "Momentum of SGD", high=1)
    gradient_clip: float = setting(0.0, "Largest norm of a step's gradient; 0 is no limit")

    heading("Overfitting less")
    dropout: float = setting(0.5, "Share of hidden values dropped", high=1)
    input_dropout: float | None = setting(None, "Share of feature values dropped; by default as dropout", high=1)
    node_dropout: float = setting(0.0, "Share of nodes silenced in each convolution", high=1)
    weight_decay: float = setting(5e-4, "Strength of the L2 penalty")
    decay_layers: str = setting("first", "The layers under that penalty", "first", "all")

    heading("Learning from unlabelled nodes")
    consistency: float = setting(0.0, "Weight of the loss that makes dropout samples agree on all nodes")
    consistency_loss: str = setting(
        "squared",
        "That loss; cross_entropy counts only nodes that the model is fairly sure of",
        "squared",
        "cross_entropy",
    )
    consistency_ramp: int = setting(50, "Steps over which that weight rises from 0", low=1)
    extra_nodes: int = setting(100, "Nodes from the whole graph that a mini-batch adds for that loss")
    samples: int = setting(2, "Dropout samples that the consistency loss compares", low=1, high=17)
    sharpening: float = setting(0.5, "Temperature of their common target; lower is more decisive", low=0.01)

    heading("Rare classes and skewed numbers")
    threshold: float | None = setting(
        None, "Probability above which the rarer of two classes, or a label, is given; by default by validation", high=1
    )
    skewed_scale: str = setting(
        "damped",
        "How a skewed number is learned; damped is logarithmic above the mean",
        "damped",
        "logarithmic",
        "plain",
    )

    heading("Fitting a large graph into memory")
    batch_size: int | None = setting(
        None, "Training nodes, or edges, per step; 0 is the whole graph; by default by memory"
    )
    fanout: int = setting(10, "Neighbours per node and layer in a mini-batch; 0 is all, or 128 over several hops")

    heading("Splitting into training, validation and test")
    split_file: str | None = setting(None, "A table of id and split, or an .npz of indices or masks")
    split_index: int = setting(0, "Which of the source's splits, or which random one")
    split_shares: tuple | None = setting(None, "Sizes of the training, validation and test parts, such as 60 20 20")
    train_nodes_num: int | None = setting(None, "Number of training nodes", low=1)
    eval_nodes_num: int | None = setting(None, "Number of validation nodes", low=1)
    test_nodes_num: int | None = setting(None, "Number of test nodes")

    heading("Choosing the device")
    device_target: str = setting("auto", "Device; auto takes the best one present", "auto", "Ascend", "GPU", "CPU")
    device_id: int | None = setting(None, "Which card; by default the one that the job was given, or 0")
    precision: str = setting("auto", "auto is fp16 on Ascend and GPU, fp32 on CPU", "auto", "fp16", "fp32")
    aggregation: str = setting("auto", "Backend of the sparse product", "auto", "compiled", "portable", "dense")

    heading("Keeping the results")
    output_dir: str | None = setting(None, "The run folder; the command's default is a new one under train/")
    resume: bool = setting(False, "Continue the run in output_dir, or the newest unfinished one")
    save_TSNE: bool = setting(True, "Draw the t-SNE animation into the run folder")
    report: bool = setting(True, "Write report.html into the run folder")

    def __post_init__(self) -> None:
        for name, value in checked(vars(self)).items():
            object.__setattr__(self, name, value)
        if self.learn_self_loop and self.adjacency_norm != "symmetric":
            raise MindGCNError("--learn_self_loop needs --adjacency_norm symmetric. Change one of them.")
        if self.layer is not None and (unfit := against_own_layer(vars(self))):
            raise MindGCNError(
                f"{unfit} {getattr(self, unfit)} is for the built-in convolution, which {layer_name(self.layer)} "
                "replaces. Leave it out."
            )

    def as_json(self) -> dict[str, Any]:
        """The settings that are stored with a model. A split that came as a data frame is not."""
        stored: dict[str, Any] = {name: value for name, value in vars(self).items() if name not in LOCAL_SETTINGS}
        stored["layer"] = layer_name(self.layer)
        stored["split_shares"] = self.split_shares and list(self.split_shares)
        return stored | {"split_file": self.split_file if isinstance(self.split_file, str) else None}

    def for_any_graph(self) -> "ConfigGCN":
        """The same without the inputs that exist only on the training graph."""
        return replace(self, own_columns=True, position=False, spread_labels=False)

    @property
    def feature_dropout(self) -> float:
        return self.dropout if self.input_dropout is None else self.input_dropout

    @property
    def has_split_file(self) -> bool:
        return hasattr(self.split_file, "columns") or bool(self.split_file)  # a data frame has no truth value

    @property
    def step_fanout(self) -> int:
        """Neighbours are sampled only in mini-batches."""
        return self.fanout if self.batch_size else 0

    @property
    def needs_whole_graph(self) -> bool:
        """Whether training cannot be cut into mini-batches."""
        return (self.norm == "batch" or self.consistency > 0 or self.hops > 1) and not self.has_one_long_convolution

    @property
    def propagates_first(self) -> bool:
        """Whether a step gets its nodes' features already propagated over all hops."""
        return bool(self.batch_size) and self.has_one_long_convolution

    @property
    def has_one_long_convolution(self) -> bool:
        """Whether all propagation, over several hops, can come before any weights."""
        return self.hops > 1 and self.layers == 1 and not (self.skip or self.learn_self_loop)


INPUT_SETTINGS = ("own_columns", "table_columns", "quantiles", "aggregates", "spread_labels", "position")

FIELDS: dict[str, Field] = {declared.name: declared for declared in fields(ConfigGCN)}

# These say where a run goes, not what it learns, so they are neither stored with a model nor compared on resuming.
LOCAL_SETTINGS = ("device_target", "device_id", "output_dir", "resume", "save_TSNE", "report")


def against_own_layer(settings: Mapping[str, Any]) -> str | None:
    """A setting among these that cannot apply to a layer of the user's own."""
    needed = {"hops": 1, "teleport": 0, "input_norm": False, "learn_self_loop": False, "node_dropout": 0}
    if settings.get("aggregation") == "dense":
        return "aggregation"
    return next((name for name, value in needed.items() if settings.get(name, value) != value), None)


def layer_name(layer: Any) -> str | None:
    """All that is stored of a user's layer, since loading never runs code from a file."""
    if isinstance(layer, partial):
        plain = {name: value for name, value in layer.keywords.items() if isinstance(value, str | int | float)}
        keywords = "".join(f", {name}={plain[name]!r}" for name in sorted(plain))
        return f"partial({layer_name(layer.func)}{keywords})"
    return layer if layer is None or isinstance(layer, str) else getattr(layer, "__name__", type(layer).__name__)


def restored(stored: Mapping[str, Any], layer: Any, source: Path) -> dict[str, Any]:
    """Stored settings, with the layer that they name in place of its name."""
    named, given = stored.get("layer"), layer_name(layer)
    if named and (given != named or isinstance(layer, str)):
        raise MindGCNError(
            f"{source} needs the layer {named}{f', not {given}' * (given not in (None, named))}. Its code is not "
            "stored, so give it again in Python, as `layer=` of `load_model` or `fit`."
        )
    if given and not named:
        raise MindGCNError(f"{source} has the built-in convolution, not {given}. Leave out `layer=`.")
    return {"activation": "relu", **stored, "layer": layer}  # there was no other before it was a setting


def kind_of(declared: Field) -> Any:
    """bool, int, float, str, or a tuple of three numbers."""
    return (get_args(declared.type) or (declared.type,))[0]


def checked(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings in their declared types, from text or values, or an error that names the one at fault."""
    for name in settings:
        if name not in FIELDS:
            close = difflib.get_close_matches(str(name), FIELDS, n=1)
            way_out = f"Did you mean {close[0]}?" if close else "`mindgcn train --help` lists them."
            raise MindGCNError(f"There is no setting called {name}. {way_out}")
    return {name: _parse(FIELDS[name], value) for name, value in settings.items()}


def named_settings(config_path: str | os.PathLike | None, settings: Mapping[str, Any]) -> dict[str, Any]:
    """What the user named, in a YAML file and over it as flags or keywords. A preset fills in the rest."""
    named = (read_settings(Path(config_path)) if config_path else {}) | checked(settings)
    if isinstance(named.get("layer"), str):
        raise MindGCNError(f"layer {named['layer']} is only a name. Give the class itself, as `layer=` of `fit`.")
    return named


def read_settings(path: Path) -> dict[str, Any]:
    """The settings that a YAML file names."""
    import yaml

    try:
        settings = yaml.safe_load(path.read_bytes()) or {}
        if not isinstance(settings, dict):
            raise MindGCNError("Write one `name: value` on each line.")
        return checked(settings)
    except OSError as error:
        raise MindGCNError(f"Cannot read {path}: {error.strerror}. Check --config_path.") from error
    except yaml.YAMLError as error:
        raise MindGCNError(f"{path} is not valid YAML: {' '.join(str(error).split())}. Correct it there.") from error
    except MindGCNError as error:
        raise MindGCNError(f"{path}: {error}") from error


def _parse(declared: Field, value: Any) -> Any:
    kind, rules = kind_of(declared), declared.metadata
    if not rules or (value is None and get_args(declared.type)):
        return value
    if kind is bool or rules["choices"]:
        options = (True, False) if kind is bool else rules["choices"]
        for option in options:
            if str(option).lower() == str(value).lower():
                return option
        expected = " or ".join(map(str, options))
    elif kind is tuple:
        listed = value.replace(",", " ").split() if isinstance(value, str) else value
        shares = tuple(map(_number, listed)) if isinstance(listed, list | tuple) else ()
        if len(shares) == 3 and all(0 <= share < math.inf for share in shares) and min(shares[:2]) > 0:
            return shares
        expected = "three numbers, such as 60 20 20, of which only the last may be 0"
    elif kind is str:
        if isinstance(value, str | os.PathLike):
            return os.fspath(value)
        if declared.name == "split_file" and hasattr(value, "columns"):  # a data frame
            return value
        if declared.name == "as_of" and isinstance(value, datetime.date):
            return value.isoformat()
        expected = "a date" if declared.name == "as_of" else "a path"
    else:
        number = _number(value)
        if rules["low"] <= number < rules["high"] and kind(number) == number:
            return kind(number)
        expected = f"{'a whole' if kind is int else 'a'} number of at least {rules['low']}"
        expected += f" and below {rules['high']}" if rules["high"] < math.inf else ""
    raise MindGCNError(f"{declared.name} cannot be {value!r}. Give {expected}.")


def _number(value: Any) -> float:
    try:
        return float(value) if isinstance(value, str | numbers.Real) and not isinstance(value, bool) else math.nan
    except ValueError:
        return math.nan
