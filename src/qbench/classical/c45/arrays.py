"""The finished tree as flat arrays, which can be saved and copied at any depth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qbench.classical.c45.growing import Node, leaf_errors
from qbench.classical.c45.splitting import Cases, Split

NO_SPLIT = Split(column=-1, threshold=np.nan, n_branches=0)


@dataclass
class Tree:
    """One entry per node. Node 0 is the root, and a node's children have consecutive numbers."""

    column: NDArray[np.intp]
    threshold: NDArray[np.float64]
    n_children: NDArray[np.intp]
    first_child: NDArray[np.intp]
    counts: NDArray[np.float64]

    @classmethod
    def of(cls, root: Node) -> Self:
        nodes = root.breadth_first()
        splits = [node.split or NO_SPLIT for node in nodes]
        column, threshold, n_children = map(np.array, zip(*splits, strict=True))
        first_child = 1 + n_children.cumsum() - n_children
        counts = np.array([node.counts for node in nodes], float)
        return cls(column, threshold, n_children, first_child, counts)

    def children(self, node: int) -> range:
        return range(self.first_child[node], self.first_child[node] + self.n_children[node])

    def m_estimates(self, m: float) -> NDArray[np.float64]:
        """Return each node's probabilities. A branch that no case took has those of its parent."""
        nodes = np.arange(len(self.counts))
        parents = np.concatenate([[0], nodes.repeat(self.n_children)])
        counts = self.counts[np.where(self.counts.any(axis=1), nodes, parents)]
        smoothed = counts + m * counts[0] / counts[0].sum()
        return smoothed / smoothed.sum(axis=1, keepdims=True)

    def average_leaves(self, X: NDArray, node_proba: NDArray) -> NDArray[np.float64]:
        """Weight each leaf's probabilities by the fraction of the row that reaches it."""
        proba, sizes = np.zeros((len(X), node_proba.shape[1])), self.counts.sum(axis=1)
        pending = [(0, Cases(np.arange(len(X)), np.ones(len(X))))]
        while pending:
            node, cases = pending.pop()
            children = self.children(node)
            if not children:
                proba[cases.rows] += cases.weights[:, None] * node_proba[node]
            elif len(cases.rows):
                split = Split(self.column[node], self.threshold[node], len(children))
                pending += zip(children, split.divide(X, cases, sizes[children]), strict=True)
        # The fractions of a row can add up to slightly more than 1, through rounding.
        return np.minimum(proba, 1)

    def to_text(self, names: Sequence[str], levels: list[NDArray], predictions: NDArray) -> str:
        """`levels` has each column's category codes, and `predictions` each node's class."""
        lines, pending = [], [(0, -1, "all rows")]
        while pending:
            node, depth, condition = pending.pop()
            line = "|   " * depth + condition
            if children := self.children(node):
                column, threshold = self.column[node], self.threshold[node]
                answers = [f"= {level:.10g}" for level in levels[column]]
                answers = answers or [f"<= {threshold:.10g}", f"> {threshold:.10g}"]
                for child, answer in zip(children[::-1], answers[::-1], strict=True):
                    pending.append((child, depth + 1, f"{names[column]} {answer}"))
            else:
                size, errors = self.counts[node].sum(), leaf_errors(self.counts[node])
                line += f": {predictions[node]} ({round(size, 2):.10g}/{round(errors, 2):.10g})"
            if node > 0 or not children:
                lines.append(line)
        return "\n".join(lines)
