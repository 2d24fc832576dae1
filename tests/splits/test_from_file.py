import numpy as np
import pandas as pd
import pytest
from graph_checks import sample_frames, saved

from src.config import ConfigGCN
from src.errors import MindGCNError
from src.formats import load
from src.splits.drawing import split_of
from src.splits.from_file import read_split

EDGES, NODES = sample_frames(30)
FROM_ZERO, FROM_ONE = (
    load(edges=EDGES + first, nodes=NODES.assign(id=NODES.id + first), label="kind") for first in (0, 1)
)
SPLIT = pd.DataFrame({"node_id": np.arange(30)[::-1], "split": np.repeat(["train", "val", "test"], 10)})


def test_the_split_may_be_a_data_frame():
    assert split_of(FROM_ZERO, ConfigGCN(split_file=SPLIT)).train.tolist() == list(range(20, 30))


def test_each_column_of_parts_is_a_split():
    splits = read_split(SPLIT.assign(other=SPLIT.split.to_numpy()[::-1]), FROM_ZERO)
    assert [split.train[0] for split in splits] == [20, 0]


def test_the_index_never_stands_in_for_ids_that_do_not_match(tmp_path):
    with pytest.raises(MindGCNError, match="'129', which is not a node"):
        read_split(saved(SPLIT.assign(node_id=SPLIT.node_id + 100), tmp_path / "split.csv", index=True), FROM_ZERO)


def test_an_index_alone_names_nodes_only_where_ids_are_row_numbers(tmp_path):
    path = saved(SPLIT[["split"]], tmp_path / "split.csv", index=True)
    assert read_split(path, FROM_ZERO)[0].train.tolist() == list(range(10))
    with pytest.raises(MindGCNError, match="row numbers or node ids"):
        read_split(path, FROM_ONE)


def test_two_columns_that_fit_are_refused():
    with pytest.raises(MindGCNError, match="both 'node_id' and 'rank'"):
        read_split(SPLIT.assign(rank=range(30)), FROM_ZERO)


def test_numbers_that_may_be_positions_or_ids_are_refused(tmp_path):
    np.savez(tmp_path / "split.npz", train=[1, 2], test=[3])
    assert read_split(tmp_path / "split.npz", FROM_ZERO)[0].train.tolist() == [1, 2]
    with pytest.raises(MindGCNError, match="positions of nodes or their ids"):
        read_split(tmp_path / "split.npz", FROM_ONE)
