"""Fitting boosted trees and forests with LightGBM, and copying them out as plain arrays."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.errors import InputError
from signoff.base.records import FEWEST_NAMED
from signoff.reliability.trees import LEAF_STEP, Tree

_COMMON = {
    "max_bin": 63,
    "max_cat_to_onehot": 1000,  # one level against the rest, which a reader can follow
    "feature_pre_filter": False,
    # One thread gives the same trees on every machine, and is faster on busy cores.
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}
_BOOSTING = {
    "objective": "binary",
    "learning_rate": 0.1,
    "num_leaves": 8,
    "extra_trees": True,  # random thresholds overfit less on a few hundred rows
    "min_data_in_leaf": 20,
    "lambda_l2": 10.0,
    "feature_fraction": 0.5,
}
_FOREST = {
    "objective": "regression",
    "boosting": "rf",
    "boost_from_average": False,
    "min_data_in_leaf": 10,
    "bagging_fraction": 0.632,
    "bagging_freq": 1,
}
_MIMIC = {"objective": "regression", "num_leaves": 10, "min_data_in_leaf": 5, "max_bin": 255}
_MOST_TREES = 200
_PATIENCE = 15
_FOLDS = 5
_ENOUGH_HELD_OUT = 2000


def boost(
    features: Sequence[FloatArray],
    categorical: Sequence[int],
    event: BoolArray,
    offset: FloatArray,
    patient: IntArray,
    seed: int,
) -> tuple[list[Tree], FloatArray]:
    """Trees to add to the log-odds `offset`, as many as help on held-out patients: perhaps none.

    Also gives each row's log-odds from trees that did not see it; NaN where no fold held it out.
    """
    lightgbm = _lightgbm()
    matrix = np.column_stack(features)
    settings = {**_COMMON, **_BOOSTING, "seed": seed % 2**31}
    data = lightgbm.Dataset(
        matrix, event, init_score=offset, categorical_feature=list(categorical), params=settings
    ).construct()
    # Large tables need only some of the folds.
    folds = min(_FOLDS, -(-_ENOUGH_HELD_OUT * _FOLDS // len(event)))
    held = [np.flatnonzero(patient % _FOLDS == fold) for fold in range(folds)]
    splits = [(np.setdiff1d(np.arange(len(event)), rows), rows) for rows in held if len(rows)]
    trial = lightgbm.cv(
        settings,
        data,
        _MOST_TREES,
        folds=splits,
        callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)],
        return_cvbooster=True,
    )
    rounds = int(np.argmin(trial["valid binary_logloss-mean"])) + 1
    unseen = np.full(len(event), np.nan)
    for booster, (_, rows) in zip(trial["cvbooster"].boosters, splits, strict=True):
        added = booster.predict(matrix[rows], raw_score=True, num_iteration=rounds, num_threads=1)
        unseen[rows] = offset[rows] + added

    def loss(log_odds: FloatArray) -> float:
        return float(np.logaddexp(0, np.where(event, -log_odds, log_odds))[~np.isnan(unseen)].sum())

    if loss(np.nan_to_num(unseen)) >= loss(offset):
        return [], offset
    return trees_of(lightgbm.train(settings, data, rounds)), unseen


def grow_forest(
    features: Sequence[FloatArray],
    categorical: Sequence[int],
    target: FloatArray,
    count: int,
    leaves: int,
    seed: int,
) -> list[Any]:
    """LightGBM's random forest for a centred `target`; nothing if there is too little to fit.

    It comes in two halves, each from a thread of its own, so it is the same on any machine.
    """
    if not features or len(target) < 2 * FEWEST_NAMED:
        return []
    lightgbm, matrix = _lightgbm(), np.column_stack(features)
    # Of a few features, a third would often leave a node nothing to split on.
    tried = max(1 / 3, min(3 / len(features), 1))
    settings = {**_COMMON, **_FOREST, "feature_fraction_bynode": tried, "num_leaves": leaves}

    def grow(half: int) -> Any:
        data = lightgbm.Dataset(matrix, target, categorical_feature=list(categorical))
        own = settings | {"seed": (2 * seed + half) % 2**31}
        return lightgbm.train(own, data, (count + 1 - half) // 2, keep_training_booster=True)

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(grow, range(min(count, 2))))


def mimic(
    matrix: FloatArray,
    categorical: Sequence[int],
    target: FloatArray,
    fitting: BoolArray,
    stopping: BoolArray,
    seed: int,
) -> Any:
    """A booster that follows another model's output, for as long as that helps on `stopping`."""
    lightgbm = _lightgbm()
    settings = {**_COMMON, **_MIMIC, "seed": seed % 2**31}
    data = lightgbm.Dataset(matrix[fitting], target[fitting], categorical_feature=list(categorical))
    return lightgbm.train(
        settings,
        data,
        600,
        valid_sets=[data.create_valid(matrix[stopping], target[stopping])],
        callbacks=[lightgbm.early_stopping(20, verbose=False, min_delta=1e-4 * target.var())],
    )


def forest_sum(halves: Sequence[Any], features: Sequence[FloatArray]) -> FloatArray:
    """The sum of all trees of a forest."""
    matrix = np.column_stack(features)
    with ThreadPoolExecutor(2) as pool:
        sums = pool.map(lambda half: half.predict(matrix, raw_score=True, num_threads=1), halves)
        return np.asarray(np.sum(list(sums), axis=0))


def trees_of(booster: Any, scale: float = 1.0) -> list[Tree]:
    """A booster's trees. Those that never split are dropped: they would add only a constant."""
    roots = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    return [_tree(root, scale) for root in roots if "split_index" in root]


def _tree(root: dict[str, Any], scale: float) -> Tree:
    splits, leaves, waiting = {}, {}, [root]
    while waiting:
        node = waiting.pop()
        if "split_index" in node:
            splits[node["split_index"]] = node
            waiting += [node["left_child"], node["right_child"]]
        else:
            leaves[node["leaf_index"]] = round(scale * node["leaf_value"] / LEAF_STEP) * LEAF_STEP
    nodes = [splits[index] for index in range(len(splits))]

    def children(side: str) -> tuple[int, ...]:
        below = [node[side] for node in nodes]
        return tuple(n["split_index"] if "split_index" in n else ~n["leaf_index"] for n in below)

    return Tree(
        feature=tuple(node["split_feature"] for node in nodes),
        threshold=tuple(_single_at_most(float(node["threshold"])) for node in nodes),
        equals=tuple(node["decision_type"] == "==" for node in nodes),
        # LightGBM reads a gap as zero in a feature that had none.
        missing_left=tuple(
            node["default_left"] if node["missing_type"] == "NaN" else float(node["threshold"]) >= 0
            for node in nodes
        ),
        left=children("left_child"),
        right=children("right_child"),
        value=tuple(leaves[index] for index in range(len(leaves))),
    )


def _single_at_most(threshold: float) -> float:
    """The 32-bit threshold that divides 32-bit values exactly as this one does."""
    most = float(np.finfo(np.float32).max)
    near = np.float32(min(max(threshold, -most), most))
    return float(near if float(near) <= threshold else np.nextafter(near, np.float32(-most)))


def _lightgbm() -> Any:
    try:
        import lightgbm
    except OSError as error:
        raise InputError(
            f"LightGBM cannot load ({error}). It needs the system's OpenMP library: "
            "'apt install libgomp1' or 'brew install libomp'. --confidence model works without."
        ) from error
    return lightgbm
