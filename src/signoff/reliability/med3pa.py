"""The confidence scores of Lefebvre et al. (MED3pa), which see the features alone."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from signoff.base.arrays import BoolArray, FloatArray
from signoff.base.records import Record, Share
from signoff.reliability.boosting import forest_sum, grow_forest, trees_of
from signoff.reliability.encoder import (
    Category,
    Feature,
    Guards,
    Number,
    categorical,
    encode,
    fit_features,
)
from signoff.reliability.profile_tree import Node, best_depth, grow
from signoff.reliability.splits import Splits
from signoff.reliability.trees import MOST_LEAVES, Tree, TreeSum, check_features, renumbered
from signoff.stats.recalibration import expit
from signoff.tables.cells import Column
from signoff.tables.cohort import Cohort

Target = Literal["sigmoid", "continuous", "binary"]
Mix = Literal["minimum", "mean"]
PaperName = Literal["ipc", "apc", "mpc"]
# An IPC: from parsed columns and their number of rows to a confidence for each.
Predictor = Callable[[Mapping[str, Column], int], FloatArray]

_SLOPE = 5 * math.log(3)
_TREES_IN_A_FOLD = 15
_DEEP_LEAVES = 256
_MOST_FEATURES = 200  # of a forest
_TENTHS = np.arange(1, 10) / 10


class PaperOptions(Record):
    """How to fit the three scores."""

    ipc_target: Target = "sigmoid"
    trees: Annotated[int, Field(ge=1, le=1000)] = 100
    depth: Annotated[int, Field(ge=1, le=6)] | None = None  # None: by cross-validation
    mpc: Mix = "minimum"


def target_of(
    kind: Target, probability: FloatArray, event: BoolArray, threshold: float
) -> FloatArray:
    """How right each prediction was: what the IPC learns.

    The sigmoid is 0.75 for a right answer 0.2 from the threshold, and 0.25 for a wrong one:

    >>> target_of("sigmoid", np.array([0.5, 0.5]), np.array([True, False]), 0.3).round(6)
    array([0.75, 0.25])
    """
    miss = np.abs(event - probability)
    if kind == "sigmoid":
        return expit(_SLOPE * (np.abs(event - threshold) - miss))
    return 1 - miss if kind == "continuous" else ((probability >= threshold) == event).astype(float)


def mixed(how: Mix, ipc: FloatArray, apc: FloatArray) -> FloatArray:
    """The MPC."""
    return np.minimum(ipc, apc) if how == "minimum" else ((ipc + apc) / 2).round(12)


class Forest(Record):
    """The IPC: a mean, plus trees that each give their part of the difference from it."""

    mean: Share
    features: tuple[Feature, ...]
    trees: tuple[Tree, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_features(self.trees, len(self.features))
        return self

    @cached_property
    def _sum(self) -> TreeSum:
        return TreeSum(self.trees)

    def __call__(self, columns: Mapping[str, Column], rows: int) -> FloatArray:
        arrays, _ = encode(self.features, columns)
        return (self.mean + self._sum(arrays, rows)).clip(0, 1).round(12)


class PaperScore(Record):
    """`ipc` has the forest, `apc` the tree, and `mpc` both."""

    kind: PaperName
    features: tuple[Feature, ...]  # all that either uses, for their guards
    forest: Forest | None
    tree: Node | None
    mix: Mix

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.forest is None, self.tree is None) != (self.kind == "apc", self.kind == "ipc"):
            raise ValueError("the parts are not those of this score")
        if not _columns(self.forest, self.tree) <= set(self.columns):
            raise ValueError("a part uses a feature that is not listed")
        return self

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    def __call__(
        self, probability: FloatArray, prediction: BoolArray, columns: Mapping[str, Column]
    ) -> tuple[FloatArray, Guards]:
        rows = len(probability)
        parts = [] if self.forest is None else [self.forest(columns, rows)]
        parts += [] if self.tree is None else [self.tree.predict(columns, rows)]
        return mixed(self.mix, parts[0], parts[-1]), encode(self.features, columns)[1]


def fit_forest(fitting: Cohort, target: FloatArray, trees: int, seed: int) -> Forest:
    """The IPC as a gate stores it, in trees small enough to be applied quickly."""
    features, mean, halves = _grown(fitting, target, trees, MOST_LEAVES, seed)
    used, grown = renumbered([tree for half in halves for tree in trees_of(half, 1 / trees)])
    return Forest(mean=mean, features=tuple(features[at] for at in used), trees=tuple(grown))


def fit_deep_forest(fitting: Cohort, target: FloatArray, trees: int, seed: int) -> Predictor:
    """The IPC where it need not be stored. Larger trees spot errors a little better."""
    features, mean, halves = _grown(fitting, target, trees, _DEEP_LEAVES, seed)

    def predict(columns: Mapping[str, Column], rows: int) -> FloatArray:
        if not halves or not rows:
            return np.full(rows, mean)
        total = forest_sum(halves, encode(features, columns)[0])
        return (mean + total / trees).clip(0, 1).round(12)

    return predict


def _grown(
    fitting: Cohort, target: FloatArray, trees: int, leaves: int, seed: int
) -> tuple[list[Number | Category], float, list[Any]]:
    features, mean = fit_features(fitting), float(target.mean().round(9)) if len(target) else 0.0
    arrays, _ = encode(features, fitting.columns)
    if len(features) > _MOST_FEATURES:
        worth = [_explained(values, target - mean) for values in arrays]
        kept = np.sort(np.argsort(worth, kind="stable")[-_MOST_FEATURES:]).tolist()
        features, arrays = [features[at] for at in kept], [arrays[at] for at in kept]
    halves = grow_forest(arrays, categorical(features), target - mean, trees, leaves, seed)
    return features, mean, halves


def _explained(values: FloatArray, centred: FloatArray) -> float:
    """The sum of squares between a feature's values, or its tenths, less what chance gives."""
    edges = np.unique(values)
    edges = edges if len(edges) <= 64 else np.append(np.nanquantile(values, _TENTHS), np.inf)
    bins = np.searchsorted(edges, values)
    sizes, sums = np.bincount(bins), np.bincount(bins, centred)
    return float(np.sum(sums[sizes > 0] ** 2 / sizes[sizes > 0] - centred.var()))


def fit_tree(
    fitting: Cohort,
    splits: Splits,
    ipc: Predictor,
    target: FloatArray,
    depth: int | None,
    seed: int,
) -> Node:
    def ipc_from(rows: BoolArray) -> FloatArray:
        forest = fit_deep_forest(fitting.take(rows), target[rows], _TREES_IN_A_FOLD, seed)
        return forest(fitting.columns, len(fitting))

    if depth is None and len(splits):
        depth = best_depth(splits, fitting.columns, ipc_from, target, fitting.patient_numbers)
    values = ipc(fitting.columns, len(fitting))
    return grow(splits, values, np.ones(len(fitting), bool), depth or 0)


def fit_paper_score(
    kind: PaperName, fitting: Cohort, threshold: float, options: PaperOptions, seed: int
) -> PaperScore:
    """One of the three, as a gate stores it."""
    rows = fitting.scored()
    target = target_of(options.ipc_target, rows.probability, rows.event, threshold)
    ipc = fit_forest(rows, target, options.trees, seed)
    tree = None if kind == "ipc" else fit_tree(rows, Splits(rows), ipc, target, options.depth, seed)
    forest = None if kind == "apc" else ipc
    used = _columns(forest, tree)
    features = tuple(feature for feature in fit_features(rows) if feature.name in used)
    return PaperScore(kind=kind, features=features, forest=forest, tree=tree, mix=options.mpc)


def _columns(forest: Forest | None, tree: Node | None) -> set[str]:
    in_forest = {feature.name for feature in forest.features} if forest else set()
    return in_forest | (tree.columns if tree else set())
