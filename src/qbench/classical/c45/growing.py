"""Grow the tree, and prune it by its expected errors (Quinlan 1993, chapter 4)."""

from dataclasses import dataclass, field
from math import inf, sqrt

from numpy.typing import NDArray
from scipy.special import ndtri

from qbench.classical.c45.splitting import TOLERANCE, Cases, Split, Splitter, TrainingSet

COLLAPSE_SLACK = 1e-3
# The simpler tree wins unless it is expected to make this many more errors.
SIMPLICITY_BONUS = 0.1 + TOLERANCE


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


def prune(root: Node, data: TrainingSet, confidence: float, subtree_raising: bool) -> None:
    """From the leaves up, replace a subtree by a leaf or by its largest branch, if that helps."""
    expected: dict[Node, float] = {}
    pending = [(root, data.all_cases, False)]
    while pending:
        node, cases, children_are_pruned = pending.pop()
        # Count again, because a raised branch also receives the cases of its siblings.
        node.counts = data.class_counts(cases)
        as_leaf = expected[node] = expected_errors(node.counts, confidence)
        if node.split is None:
            continue
        if not children_are_pruned:
            parts = zip(node.children, node.split.divide(data.X, cases), strict=True)
            pending += [(node, cases, True), *((child, part, False) for child, part in parts)]
            continue

        as_tree = sum(expected[child] for child in node.children)
        largest = _largest_branch(node)
        as_branch = _errors_if_raised(largest, cases, data, confidence) if subtree_raising else inf
        if as_leaf <= min(as_tree, as_branch) + SIMPLICITY_BONUS:
            node.make_leaf()
        elif as_branch <= as_tree + SIMPLICITY_BONUS:
            node.split, node.children = largest.split, largest.children
            pending.append((node, cases, False))
        else:
            expected[node] = as_tree


def expected_errors(counts: NDArray, confidence: float) -> float:
    """The upper confidence limit of a leaf's binomial error rate, times its cases."""
    n, errors = float(counts.sum()), float(leaf_errors(counts))
    if n < TOLERANCE:
        return 0.0
    if errors >= 1:
        return _wilson_limit(n, errors, confidence)
    # The normal approximation is poor here. The limit for no error is exact, so start from it.
    without_error = n * (1 - confidence ** (1 / n))
    return without_error + errors * (_wilson_limit(n, 1, confidence) - without_error)


def _wilson_limit(n: float, errors: float, confidence: float) -> float:
    corrected = errors + 0.5  # for continuity
    if corrected >= n:
        return max(n, errors)
    z = -ndtri(confidence)
    spread = z * sqrt(corrected * (1 - corrected / n) + z**2 / 4)
    return n * (corrected + z**2 / 2 + spread) / (n + z**2)


def _largest_branch(node: Node) -> Node:
    """Of equally large branches, C4.5 takes the last."""
    most = max(child.counts.sum() for child in node.children)
    return [child for child in node.children if child.counts.sum() >= most - TOLERANCE][-1]


def _errors_if_raised(branch: Node, cases: Cases, data: TrainingSet, confidence: float) -> float:
    """The expected errors of `branch` if `cases` were its training cases."""
    total, pending = 0.0, [(branch, cases)]
    while pending:
        node, cases = pending.pop()
        if node.split is None:
            total += expected_errors(data.class_counts(cases), confidence)
        else:
            pending += zip(node.children, node.split.divide(data.X, cases), strict=True)
    return total
