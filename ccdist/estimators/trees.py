"""Fitted scikit-learn trees as plain arrays, which can be stored, joined and applied quickly.

A model has `tree_splits` (split, 4) int32: a feature column, a float32 threshold's bits and the
two children; `tree_leaves` (leaf, output) float32; and `tree_roots` (tree,). A child or root
below zero is the complement of a leaf's index.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numba
import numpy as np
from numpy.typing import ArrayLike

from ccdist.core.frame import read_only
from ccdist.estimators.method import Model

BLOCK_ROWS = 4096  # their features stay in cache while a tree is walked


def export_trees(trees: Iterable[Any], weight: ArrayLike = 1.0) -> Model:
    """Fitted decision trees, with each leaf's outputs (or class shares) multiplied by `weight`.

    The product broadcasts, so `weight=(0, rate)` puts a one-output tree in the second of two
    outputs, and `weight=1 / count` makes a forest's sum its mean.
    """
    return join_trees([_export(tree.tree_, weight) for tree in trees])


def join_trees(models: Sequence[Model]) -> Model:
    """One model with the trees of all. They must have the same features and outputs."""
    splits = np.concatenate([model["tree_splits"] for model in models])
    roots, first_split, first_leaf = [], 0, 0
    for model in models:
        children = splits[first_split : first_split + len(model["tree_splits"]), 2:]
        roots.append(model["tree_roots"].copy())
        for links in (children, roots[-1]):
            links += np.where(links < 0, -first_leaf, first_split)
        first_split += len(children)
        first_leaf += len(model["tree_leaves"])
    return {
        "tree_splits": splits,
        "tree_leaves": np.concatenate([model["tree_leaves"] for model in models]),
        "tree_roots": np.concatenate(roots),
    }


def sum_trees(model: Model, features: np.ndarray) -> np.ndarray:
    """The sum over trees of the leaves that `features` (n, feature) reach: float64 (n, output).

    As in scikit-learn, features are compared as float32, and NaN takes each split's learned side.
    """
    return _descend(model, features, 1)[:, 0]


def each_tree(model: Model, features: np.ndarray) -> np.ndarray:
    """The leaf that `features` reach in each tree: float64 (n, tree, output)."""
    return _descend(model, features, len(model["tree_roots"]))


def _descend(model: Model, features: np.ndarray, groups: int) -> np.ndarray:
    splits, roots = (read_only(model[name], np.int32) for name in ("tree_splits", "tree_roots"))
    leaves = read_only(model["tree_leaves"], np.float32)
    totals = np.zeros((len(features), groups, leaves.shape[1]))
    for start in range(0, len(features), BLOCK_ROWS):
        block = features[start : start + BLOCK_ROWS].astype(np.float32)[..., None]
        # Each feature appears twice, with NaN as the lowest and as the highest value.
        columns = np.where(np.isnan(block), np.array([-np.inf, np.inf], np.float32), block)
        columns = np.ascontiguousarray(columns.reshape(len(block), -1))
        _walk(splits, splits.view(np.float32), leaves, roots, columns, totals[start:])
    return totals


def _export(tree: Any, weight: ArrayLike) -> Model:
    is_split = tree.children_left >= 0
    links = np.where(is_split, np.cumsum(is_split) - 1, -np.cumsum(~is_split)).astype(np.int32)
    exact = np.minimum(tree.threshold[is_split], np.finfo(np.float32).max)
    # Rounding down keeps every float32 feature on its side of the float64 threshold.
    thresholds = exact.astype(np.float32)
    thresholds = np.where(thresholds > exact, np.nextafter(thresholds, -np.inf), thresholds)
    splits = [
        2 * tree.feature[is_split] + (tree.missing_go_to_left[is_split] == 0),
        thresholds.view(np.int32),
        links[tree.children_left[is_split]],
        links[tree.children_right[is_split]],
    ]
    leaves = tree.value[~is_split].reshape(tree.n_leaves, -1) * np.asarray(weight)
    return {
        "tree_splits": np.stack(splits, axis=1).astype(np.int32),
        "tree_leaves": leaves.astype(np.float32),
        "tree_roots": links[:1],
    }


@numba.njit(cache=True, nogil=True)
def _walk(
    splits: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    roots: np.ndarray,
    columns: np.ndarray,
    totals: np.ndarray,
) -> None:
    """All rows descend a level at a time, so no branch is mispredicted and loads overlap."""
    count = len(columns)
    walking, reached = np.empty(count, np.uint32), np.empty(count, np.int32)
    for tree, root in enumerate(roots):
        group = tree % totals.shape[1]
        for row in range(count):
            walking[row], reached[row] = row, root
        left = count if root >= 0 else 0
        while left:
            kept = 0
            for place in range(left):
                walker = walking[place]
                split = np.uint32(reached[walker])
                above = columns[walker, np.uint32(splits[split, 0])] > thresholds[split, 1]
                child = splits[split, np.uint32(2 + above)]
                reached[walker] = child
                walking[np.uint32(kept)] = walker
                kept += child >= 0
            left = kept
        for row in range(count):
            for output in range(leaves.shape[1]):
                totals[row, group, output] += leaves[np.uint32(~reached[row]), output]
