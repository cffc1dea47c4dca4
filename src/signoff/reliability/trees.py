"""Trees as plain arrays, checked on load and evaluated in numpy."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from signoff.base.arrays import FloatArray, IntArray
from signoff.base.records import Record

MOST_LEAVES = 64
# Leaf values are multiples of this, so their sum is exact in any order and batch size.
LEAF_STEP = 2.0**-24
_CHUNK_BYTES = 1 << 20
_SINGLE = float(np.finfo(np.float32).max)


class Tree(Record):
    """A binary tree with one entry a split in each array but `value`, which has one a leaf.

    A row goes left when its feature is at most the threshold or, where `equals` is set, equal to
    it. A child that is negative is the leaf `~child`. Split 0 is the root.
    """

    feature: tuple[Annotated[int, Field(ge=0)], ...]
    threshold: tuple[Annotated[float, Field(ge=-_SINGLE, le=_SINGLE)], ...]
    equals: tuple[bool, ...]
    missing_left: tuple[bool, ...]
    left: tuple[int, ...]
    right: tuple[int, ...]
    value: tuple[Annotated[float, Field(ge=-1e6, le=1e6)], ...] = Field(
        min_length=2, max_length=MOST_LEAVES
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        splits = len(self.value) - 1
        arrays = (
            self.feature,
            self.threshold,
            self.equals,
            self.missing_left,
            self.left,
            self.right,
        )
        if any(len(array) != splits for array in arrays):
            raise ValueError("the arrays of a tree differ in length")
        children = [*range(-splits - 1, 0), *range(1, splits)]
        backward = any(
            0 <= c <= at for side in (self.left, self.right) for at, c in enumerate(side)
        )
        if sorted(self.left + self.right) != children or backward:
            raise ValueError("the splits do not form a tree")
        return self

    def layout(self) -> tuple[list[int], dict[int, int]]:
        """The leaves from left to right, and for each split a bit for each leaf on its left."""
        order: list[int] = []
        left_of = {}

        def visit(node: int) -> None:
            if node < 0:
                order.append(~node)
                return
            first = len(order)
            visit(self.left[node])
            left_of[node] = (1 << len(order)) - (1 << first)
            visit(self.right[node])

        visit(0)
        return order, left_of


def check_features(trees: Sequence[Tree], count: int) -> None:
    if any(max(tree.feature) >= count for tree in trees):
        raise ValueError("a tree uses a feature that is not listed")


def renumbered(trees: Sequence[Tree]) -> tuple[list[int], list[Tree]]:
    """The features that some tree uses, and the trees with those numbered from 0."""
    used = sorted({index for tree in trees for index in tree.feature})
    new = {index: at for at, index in enumerate(used)}
    return used, [t.model_copy(update={"feature": tuple(new[i] for i in t.feature)}) for t in trees]


class TreeSum:
    """The sum of many trees, with every split of every tree compared at once.

    A split that sends a row right rules out the leaves to its left, and the row ends in the first
    leaf that none rules out, as in QuickScorer.
    """

    def __init__(self, trees: Sequence[Tree]) -> None:
        leaves = max((len(tree.value) for tree in trees), default=2)
        shape = (leaves - 1, len(trees))
        bits = np.min_scalar_type(2 ** (leaves - 1) - 1)  # the last leaf is never ruled out
        # What the splits compare: (feature, level to match or None, what a gap counts as).
        views: dict[tuple[int, float | None, float], int] = {}
        self._view = np.zeros(shape, np.intp)
        self._threshold = np.zeros((*shape, 1), np.float32)
        self._ruled_out: IntArray = np.zeros((*shape, 1), bits)
        self._value = np.zeros((len(trees), leaves))
        for at, tree in enumerate(trees):
            order, left_of = tree.layout()
            self._value[at, : len(order)] = [tree.value[leaf] for leaf in order]
            for split, (feature, threshold) in enumerate(
                zip(tree.feature, tree.threshold, strict=True)
            ):
                gap = -np.inf if tree.missing_left[split] else np.inf
                view = (feature, threshold, 0.0) if tree.equals[split] else (feature, None, gap)
                self._view[split, at] = views.setdefault(view, len(views))
                self._threshold[split, at] = 0.5 if tree.equals[split] else threshold
                self._ruled_out[split, at] = left_of[split]
        self._views = list(views)

    def __call__(self, features: Sequence[FloatArray], rows: int) -> FloatArray:
        """The sum for each of the `rows`, from one array of 32-bit floats a feature."""
        total = np.zeros(rows)
        trees, leaves = self._value.shape
        if not trees:
            return total
        offsets = (np.arange(trees) * leaves)[:, None]
        chunk = max(_CHUNK_BYTES // (4 * trees), 256)
        for block in range(0, rows, 1 << 15):
            views = self._compared([values[block : block + (1 << 15)] for values in features])
            for start in range(0, views.shape[1], chunk):
                part = views[:, start : start + chunk]
                out = np.zeros((trees, part.shape[1]), self._ruled_out.dtype)
                for view, threshold, ruled_out in zip(
                    self._view, self._threshold, self._ruled_out, strict=True
                ):
                    out |= (part[view] > threshold).view(np.uint8) * ruled_out
                leaf = np.bitwise_count(out & ~(out + 1))  # its run of ones at the low end
                place = slice(block + start, block + start + part.shape[1])
                total[place] = self._value.take(leaf + offsets).sum(axis=0)
        return total

    def _compared(self, features: Sequence[FloatArray]) -> FloatArray:
        views = np.empty((len(self._views), len(features[0])), np.float32)
        for view, (feature, level, gap) in zip(views, self._views, strict=True):
            if level is not None:
                view[:] = features[feature] != level
            else:  # these two pass over NaN, which leaves the gap's value
                (np.fmax if gap < 0 else np.fmin)(features[feature], gap, out=view)
        return views
