"""Reads a taxonomy from a table of nodes and their parents."""

from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from hierarchy.atomic import AnyPath
from hierarchy.codes import CodeMatcher
from hierarchy.errors import TaxonomyError
from hierarchy.formats.cells import tidy
from hierarchy.tables import Row, Table, read_table
from hierarchy.taxonomy import MAX_NODES, Taxonomy

_COLUMNS = "a taxonomy needs the columns node and parent, and may have name and description"


def read_taxonomy(path: AnyPath, *, encoding: str = "utf-8") -> Taxonomy:
    """Each row declares a node under one parent, or at the top level if `parent` is empty."""
    table = read_table(path, [["node", "parent"]], encoding=encoding)
    node_column, parent_column = table.require("node", _COLUMNS), table.require("parent", _COLUMNS)
    name_column, description_column = table.find("name"), table.find("description")
    declared: list[tuple[int, str, str]] = []
    names: dict[str, str] = {}
    described: dict[str, list[str]] = {}
    for row in table:
        node = str(tidy(row.text(node_column)))
        if not node:
            raise TaxonomyError(f"{row.place}: the node's id is empty")
        _set_name(names, node, row, name_column)
        if len(names) > MAX_NODES:
            raise TaxonomyError(f"{row.place}: more than {MAX_NODES:,} nodes, which is the limit")
        described.setdefault(node, []).extend(map(tidy, row.text(description_column).splitlines()))
        declared += [(row.line, parent, node) for parent in row.items(parent_column) or [""]]
    if not declared:
        raise TaxonomyError(f"{path} has a header but no nodes")
    edges = _edge_lines(table, declared, CodeMatcher(Taxonomy.flat(names)))
    # Each line of a description is a training row, and a node's rows may repeat it.
    descriptions = {node: "\n".join(dict.fromkeys(filter(None, lines))) for node, lines in described.items()}
    try:
        return Taxonomy.from_edges(edges, names, descriptions)
    except TaxonomyError as error:
        raise TaxonomyError(f"{_place_of_cycle(table, edges) or path}: {error}") from None


def _set_name(names: dict[str, str], node: str, row: Row, column: int | None) -> None:
    name, earlier = str(tidy(row.text(column))), names.get(node)
    # Otherwise two nodes whose ids lost their zeros would pass for one node with two parents.
    if name and earlier and name != earlier:
        raise TaxonomyError(
            f"{row.place}: node {node!r} is named {name!r} here and {earlier!r} above. Give different nodes "
            "different ids; if a spreadsheet dropped their zeros, store the ids as text"
        )
    names[node] = earlier or name


def _edge_lines(
    table: Table, declared: list[tuple[int, str, str]], matcher: CodeMatcher
) -> dict[tuple[str, str], int]:
    """The line of each (parent, child) pair."""
    zeros_lost = matcher.shows_lost_zeros(parent for _, parent, _ in declared)
    edges: dict[tuple[str, str], int] = {}
    for line, parent, node in declared:
        try:
            edges.setdefault((parent and matcher.match(parent, zeros_lost), node), line)
        except TaxonomyError as error:
            advice = "Every parent needs a row of its own, and a top-level node has an empty parent"
            raise TaxonomyError(f"{table.place(line)}: the parent of {node!r}: {error}. {advice}") from None
    return edges


def _place_of_cycle(table: Table, edges: dict[tuple[str, str], int]) -> str | None:
    graph: TopologicalSorter[str] = TopologicalSorter()
    for parent, node in edges:
        graph.add(node, parent)
    try:
        graph.prepare()
    except CycleError as error:
        return table.place(max(edges[edge] for edge in pairwise(error.args[1])))
    return None
