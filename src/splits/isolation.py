"""A graph whose edges reach no labelled node, so that a GCN would learn from the columns alone."""

from ..errors import MindGCNError
from ..graph import Graph


def check_labels_have_edges(graph: Graph) -> None:
    if graph.degrees[graph.labelled].any():
        return
    if not graph.num_edges:
        problem = f"{graph.name} has no edges to learn from. Check the table of edges"
    elif graph.kinds and (kind := graph.kinds.labelled):
        problem = f"{graph.name}: no labelled {kind} has an edge. {_joining_table(graph, kind)}"
    else:
        node = graph.id_texts[graph.labelled.argmax()]
        problem = (
            f"{graph.name}: no labelled node has an edge. Add to --edges the table that joins nodes such as {node!r} "
            "to the others"
        )
    raise MindGCNError(f"{problem}, or give --hops 0 to train on the columns alone.")


def _joining_table(graph: Graph, kind: str) -> str:
    """Which table is missing: a node table with a column of another kind's ids, or else one of pairs of ids."""
    from ..formats.tables.kind_words import kind_named_by  # loads the table library

    assert graph.kinds is not None
    others = [name for name in graph.kinds.names if name != kind]
    for owner, _, column in (name.partition(".") for name in graph.attributes):
        named = kind_named_by(column, graph.kinds.names)
        if named and (owner == kind) != (named == kind):
            return f"The table of the kind {owner} joins them by its column {column}: add that file to --edges too"
    id_of = {owner: column for owner, _, column in (name.partition(".") for name in graph.reading.kind_ids)}
    columns = {name: id_of[name] if kind_named_by(id_of.get(name, ""), [name]) else name for name in (kind, *others)}
    return (
        f"Add to --edges the table that joins {kind} to {' or '.join(others)}, "
        f"with columns such as {columns[kind]},{columns[others[0]]}"
    )
