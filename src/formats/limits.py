"""How large an input may be, so that a small damaged file cannot take all memory or disk. See docs/formats.md."""

from ..errors import MindGCNError

DOWNLOAD_BYTES = 2**26
ARCHIVE_MEMBERS = 100_000
UNPACKED_BYTES = 2**36
FREELY_UNPACKED_BYTES = 2**28  # beyond this, UNPACK_RATIO applies as well
UNPACK_RATIO = 500
NODES = 500_000_000
FREELY_DECLARED_NODES = 1_000_000  # beyond this, NODES_PER_VALUE applies as well
NODES_PER_VALUE = 100
COLUMNS = 50_000
FEATURES = 2**24
LABEL_COLUMNS = 100
LABEL_CELLS = 2**30
ATTRIBUTE_CELLS = 2**28
EDGE_CELLS = 2**27  # beyond this, the columns of edges are left out, and the edges are still read
SHEET_CELLS = 2**26
XML_DEPTH = 100


def check_unpacked(source: object, packed: int, unpacked: int) -> None:
    allowed = min(UNPACKED_BYTES, max(FREELY_UNPACKED_BYTES, UNPACK_RATIO * packed))
    if unpacked > allowed:
        raise MindGCNError(
            f"{source} unpacks to more than {allowed / 2**20:,.0f} MB, the limit for a file of its size. "
            "If you trust it, store it uncompressed."
        )


def check_nodes(source: object, nodes: int, stored_values: int) -> None:
    """Memory goes by the declared number of nodes, so that number must be backed by what the file holds."""
    allowed = min(NODES, max(FREELY_DECLARED_NODES, NODES_PER_VALUE * stored_values))
    if nodes > allowed:
        raise MindGCNError(
            f"{source} declares {nodes:,} nodes, and the limit for what it holds is {allowed:,}. "
            "Number the nodes from 0 without gaps, or give the edges as a table with --edges."
        )


def check_count(source: object, count: int, allowed: int, what: str) -> None:
    if count > allowed:
        raise MindGCNError(f"{source} has {count:,} {what}, and the limit is {allowed:,}. Check the file.")
