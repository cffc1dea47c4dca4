"""The APC: one regression tree on the IPC's predictions, whose nodes are the profiles."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Self

import numpy as np
from pydantic import model_validator

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.records import FEWEST_NAMED, Record, Share
from signoff.reliability.profiles import Condition, Profile
from signoff.reliability.splits import Splits
from signoff.tables.cells import Column

_DEEPEST_TRIED = 5
_FOLDS = 3


class Node(Record):
    """The mean confidence of its fitting rows. Rows that meet `split` go to the first child."""

    confidence: Share
    split: Condition | None = None
    children: tuple[Node, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.children) != (0 if self.split is None else 2):
            raise ValueError("a split has two children, and a leaf has none")
        return self

    @property
    def depth(self) -> int:
        return max((1 + child.depth for child in self.children), default=0)

    @property
    def columns(self) -> set[str]:
        own = set() if self.split is None else {self.split.column}
        return own.union(*(child.columns for child in self.children))

    def predict(self, columns: Mapping[str, Column], rows: int, depth: int = 99) -> FloatArray:
        """The confidence of each row's leaf, or of its node at `depth`."""
        if self.split is None or depth == 0:
            return np.full(rows, self.confidence)
        first, second = (child.predict(columns, rows, depth - 1) for child in self.children)
        return np.where(self.split.holds(columns), first, second)

    def walk(
        self, with_gaps: Collection[str], above: Profile | None = None, depth: int = 0
    ) -> Iterator[tuple[Node, Profile, int]]:
        """Each node with its profile and depth, parents first. Rules mention gaps that occur."""
        above = above or Profile()
        yield self, above, depth
        if self.split is not None:
            sides = (self.split, self.split.opposite(gaps=self.split.column in with_gaps))
            for child, side in zip(self.children, sides, strict=True):
                yield from child.walk(with_gaps, above.narrowed(side), depth + 1)


def grow(splits: Splits, values: FloatArray, rows: BoolArray, depth: int) -> Node:
    """CART by squared error, with at least 30 patients in every leaf."""
    mean = values[rows].mean() if rows.any() else 0.0
    leaf = Node(confidence=float(np.clip(mean, 0, 1).round(9)))
    if depth == 0 or not len(splits):
        return leaf
    weights = np.array([np.ones(splits.rows), splits.patients, values - mean])
    size, patients, total = splits.sums(rows, weights)
    all_rows, all_patients = rows.sum(), splits.patients[rows].sum()
    fits = np.minimum(patients, all_patients - patients) >= FEWEST_NAMED
    gain = np.where(fits, total**2 * all_rows / np.maximum(size * (all_rows - size), 1), 0)
    # Of splits that are equal but for rounding, the first is the plainest.
    best = int(np.argmax(gain >= gain.max() * (1 - 1e-9)))
    if gain[best] < 1e-12:
        return leaf
    met = splits.holds(best)
    children = tuple(grow(splits, values, rows & side, depth - 1) for side in (met, ~met))
    return Node(confidence=leaf.confidence, split=splits.condition(best), children=children)


def best_depth(
    splits: Splits,
    columns: Mapping[str, Column],
    ipc_from: Callable[[BoolArray], FloatArray],
    target: FloatArray,
    patient: IntArray,
) -> int:
    """By cross-validation: the least depth within one standard error of the best.

    `ipc_from` gives every row's value by an IPC fitted on some rows. Trees are grown on those and
    judged on the `target` itself: the IPC is so smooth that a deeper tree would always follow it
    better.
    """
    losses = np.zeros((_DEEPEST_TRIED, splits.rows))
    for fold in range(_FOLDS):
        held = patient % _FOLDS == fold
        tree = grow(splits, ipc_from(~held), ~held, _DEEPEST_TRIED)
        own = {name: columns[name].take(held) for name in tree.columns}
        for depth, loss in enumerate(losses, start=1):
            loss[held] = (tree.predict(own, int(held.sum()), depth) - target[held]) ** 2
    excess = losses - losses[losses.mean(axis=1).argmin()]
    return 1 + int(np.argmax(excess.mean(axis=1) <= excess.std(axis=1) / np.sqrt(splits.rows)))
