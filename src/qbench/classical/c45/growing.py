"""Grow the unpruned tree."""

from dataclasses import dataclass, field

from numpy.typing import NDArray

from qbench.classical.c45.cases import TOLERANCE, Split, TrainingSet
from qbench.classical.c45.splitting import Splitter

COLLAPSE_SLACK = 1e-3


@dataclass(eq=False, repr=False)
class Node:
    counts: NDArray
    split: Split | None = None
    children: list["Node"] = field(default_factory=list)

    def make_leaf(self) -> None:
        self.split, self.children = None, []

    def breadth_first(self) -> list["Node"]:
        nodes = [self]
        for node in nodes:
            nodes.extend(node.children)
        return nodes


def leaf_errors(counts: NDArray) -> float:
    return counts.sum() - counts.max()


def grow(data: TrainingSet, min_cases: float) -> Node:
    splitter, root = Splitter(data, min_cases), Node(data.class_counts(data.all_cases))
    pending = [(root, data.all_cases)]
    while pending:
        node, cases = pending.pop()
        if node.counts.sum() < 2 * min_cases - TOLERANCE or leaf_errors(node.counts) < TOLERANCE:
            continue
        node.split = splitter.best_split(cases)
        if node.split:
            parts = node.split.divide(data.X, cases)
            node.children = [Node(data.class_counts(part)) for part in parts]
            pending += zip(node.children, parts, strict=True)
    _collapse(root)
    return root


def _collapse(root: Node) -> None:
    """Make a leaf of each subtree that gets no more training rows right than a leaf would."""
    errors: dict[Node, float] = {}
    for node in reversed(root.breadth_first()):
        as_leaf = leaf_errors(node.counts)
        errors[node] = sum(errors[child] for child in node.children) if node.children else as_leaf
        if errors[node] >= as_leaf - COLLAPSE_SLACK:
            node.make_leaf()
