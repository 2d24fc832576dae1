"""GraphML and GEXF, rewritten where needed into the dialect that networkx reads."""

from copy import deepcopy
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat

import networkx as nx

from ..errors import MindGCNError
from . import limits
from .arrays import ONE_GRAPH

GEXF = "http://www.gexf.net/1.2draft"
GEXF_TYPES = {"byte": "long", "short": "long", "biginteger": "long", "bigdecimal": "double"}
KNOWN_TYPES = {"integer", "long", "float", "double", "boolean", "string"}


def read_graphml(path: Path) -> nx.Graph:
    root = _parse(path)
    graphs = root.findall("{*}graph")
    if len(graphs) > 1:
        raise MindGCNError(f"{path} holds {len(graphs):,} graphs. {ONE_GRAPH}. Save the one that you want by itself.")
    for graph in graphs:
        usual = str(graph.get("edgedefault") == "directed").lower()
        directed = {edge: edge.attrib.pop("directed", usual) == "true" for edge in graph.findall("{*}edge")}
        graph.set("edgedefault", _one_direction(graph, directed, usual == "true"))
    return nx.read_graphml(BytesIO(ElementTree.tostring(root)), force_multigraph=True)


def read_gexf(path: Path) -> nx.Graph:
    root = _parse(path)
    for element in root.iter():  # each version of Gephi writes a namespace of its own
        namespace, _, tag = element.tag.rpartition("}")
        element.tag = f"{{{GEXF}/viz}}{tag}" if namespace.endswith("viz") else f"{{{GEXF}}}{tag}"
    for attribute in root.findall(".//{*}attribute"):
        kind = attribute.get("type", "string").lower()
        attribute.set("type", kind if kind in KNOWN_TYPES else GEXF_TYPES.get(kind, "string"))
    for graph in root.findall("{*}graph"):
        usual = graph.get("defaultedgetype", "undirected")
        for edges in graph.findall("{*}edges"):
            directed = {edge: edge.attrib.pop("type", usual) == "directed" for edge in edges}
            graph.set("defaultedgetype", _one_direction(edges, directed, usual == "directed"))
    return nx.read_gexf(BytesIO(ElementTree.tostring(root)))


def _one_direction(parent: ElementTree.Element, directed: dict[ElementTree.Element, bool], usual: bool) -> str:
    """Where some edges are directed, give each of the others a twin that runs back."""
    if not any(directed.values() or [usual]):
        return "undirected"
    for edge, one_way in directed.items():
        if not one_way and edge.get("source") != edge.get("target"):
            twin = deepcopy(edge)
            twin.attrib.update(source=edge.attrib["target"], target=edge.attrib["source"])
            if "id" in twin.attrib:
                twin.attrib["id"] += " back"
            parent.append(twin)
    return "directed"


def _parse(path: Path) -> ElementTree.Element:
    depth = 0

    def step(change: int) -> None:
        nonlocal depth
        depth += change
        limits.check_count(path, depth, limits.XML_DEPTH, "or more levels of nesting")

    def refuse_entity(*_: object) -> None:
        raise ValueError("it declares XML entities, which can expand without bound")

    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda *_: step(1)
    parser.EndElementHandler = lambda _: step(-1)
    parser.EntityDeclHandler = refuse_entity
    with path.open("rb") as stream:
        parser.ParseFile(stream)
    return ElementTree.parse(path).getroot()
