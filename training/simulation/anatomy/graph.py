"""The wiring of a network of resistors, and how its nodes merge into a coarser one."""

import numpy as np
from numpy.typing import NDArray

from stroke_eit.arrays import Floats
from stroke_eit.edge.kernel import kernel

Nodes = NDArray[np.uint32]  # unsigned, so that a kernel need not test for negative indices


class Graph:
    """Edge k joins node `low[k]` to the later node `high[k]`. The edges are sorted by `low`.

    Node i has the edges `above[i]:above[i + 1]` to later nodes. Those to earlier nodes are
    `edges_below[below[i]:below[i + 1]]`, and lead to the same slice of `nodes_below`.
    """

    def __init__(self, nodes: int, low: Nodes, high: Nodes) -> None:
        self.nodes, self.low, self.high = nodes, low, high
        self.above = _starts(low, nodes)
        self.below = _starts(high, nodes)
        self.edges_below = _counting_sort(high, self.below)
        self.nodes_below = low.take(self.edges_below)

    @classmethod
    def joining(cls, nodes: int, first: Nodes, second: Nodes) -> tuple["Graph", Nodes]:
        """The graph of those pairs, and each pair's edge. A loop is given the edge after the last."""
        low, high = np.minimum(first, second), np.maximum(first, second)
        low, high, edge = _distinct(low, high, _counting_sort(low, _starts(low, nodes)), nodes)
        return cls(nodes, low, high), edge

    def degrees(self, siemens: Floats) -> Floats:
        """The sum of each node's conductances."""
        return add_up(self.low, siemens, self.nodes) + add_up(self.high, siemens, self.nodes)

    def coarsened(self, siemens: Floats) -> tuple["Graph", Nodes, Nodes]:
        """Merge strongly joined pairs, three times over (Notay 2010). Also maps the nodes and the edges.

        Groups follow the current, so none bridges the skull.
        """
        graph, degree, merges = self, self.degrees(siemens), []
        for _ in range(3):
            below = graph.below, graph.nodes_below, graph.edges_below
            group, groups = _pairs(graph.above, graph.high, *below, siemens, 1 / degree)
            graph, edge = Graph.joining(groups, group.take(graph.low), group.take(graph.high))
            siemens, degree = add_up(edge, siemens, len(graph.low)), add_up(group, degree, groups)
            merges.append((group, np.append(edge, np.uint32(len(graph.low)))))
        (group, edge), *later = merges
        for next_group, next_edge in later:
            group, edge = next_group.take(group), next_edge.take(edge)
        return graph, group, edge[:-1]


@kernel
def add_up(index: Nodes, values: Floats, size: int) -> Floats:
    """`np.bincount` in the values' own precision. It drops what has the index `size`."""
    sums = np.zeros(size + 1, values.dtype)
    for k in range(len(index)):
        sums[index[k]] += values[k]
    return sums[:size]


@kernel
def _starts(keys: Nodes, count: int) -> Nodes:
    starts = np.zeros(count + 1, np.uint32)
    for key in keys:
        starts[key + 1] += 1
    for key in range(count):
        starts[key + 1] += starts[key]
    return starts


@kernel
def _counting_sort(keys: Nodes, starts: Nodes) -> Nodes:
    order, free = np.empty_like(keys), starts.copy()
    for k, key in enumerate(keys):
        order[free[key]] = k
        free[key] += 1
    return order


@kernel
def _distinct(low: Nodes, high: Nodes, order: Nodes, nodes: int) -> tuple[Nodes, Nodes, Nodes]:
    lows, highs, edge = np.empty_like(low), np.empty_like(low), np.empty_like(low)
    latest, count = np.full(nodes, -1, np.int32), 0  # the last edge made to each node
    for k in order:
        i, j = low[k], high[k]
        if i != j:
            if latest[j] < 0 or lows[latest[j]] != i:
                lows[count], highs[count], latest[j] = i, j, count
                count += 1
            edge[k] = latest[j]
    for k in range(len(low)):
        if low[k] == high[k]:
            edge[k] = count
    return lows[:count].copy(), highs[:count].copy(), edge


@kernel
def _pairs(
    above: Nodes, high: Nodes, below: Nodes, low: Nodes, edges: Nodes, siemens: Floats, ohms: Floats
) -> tuple[Nodes, int]:
    """Each node takes the free neighbour that it is most tightly joined to, unless that is a poor one."""
    free = np.uint32(len(ohms))
    group, groups = np.full(len(ohms), free, np.uint32), 0
    for i in range(len(ohms)):
        if group[i] != free:
            continue
        tightest, best, partner = 0.0, 0.0, i
        for k in range(below[i], below[i + 1]):
            tightest = max(tightest, siemens[edges[k]] * (ohms[i] + ohms[low[k]]))
        for k in range(above[i], above[i + 1]):
            tightness = siemens[k] * (ohms[i] + ohms[high[k]])
            tightest = max(tightest, tightness)
            if group[high[k]] == free and tightness > 1.1 * best:  # ties go one way, which makes boxes
                best, partner = tightness, high[k]
        group[i] = groups
        if best > 0.25 * tightest:
            group[partner] = groups
        groups += 1
    return group, groups
