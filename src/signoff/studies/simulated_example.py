"""The simulated example of Lefebvre et al. (Figure 2 and supplement A)."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from signoff.base.arrays import BoolArray, FloatArray
from signoff.studies.evaluations import Evaluation
from signoff.studies.results import Plot
from signoff.studies.sites import PATIENT, RISK

# Each cluster's size, class, centre and spread.
_TRAINING = ((680, 0, (4, 1.65), (3, 1.15)), (170, 1, (4, -1.65), (3, 1.15)))
_OUTLIERS = ((120, 0, (17, 0), (1.5, 2)), (30, 1, (17, 0), (1.5, 2)))
_TEST = ((680, 0, (4, 2), (3, 1.15)), (170, 1, (4, -2), (3, 1.15)), *_OUTLIERS)
_FAR = 13  # in x1: where the outliers begin


@dataclass(frozen=True)
class Example:
    evaluation: Evaluation
    plots: tuple[Plot, ...]
    outliers_removed: float  # at a declaration rate of 70%


def simulated_example(seed: int) -> Example:
    from sklearn.ensemble import RandomForestClassifier

    rng = np.random.default_rng(seed)
    (known, truth), (points, event) = _drawn(_TRAINING, rng), _drawn(_TEST, rng)
    forest = RandomForestClassifier(random_state=seed % 2**32).fit(known, truth)
    columns = {PATIENT: np.arange(len(event)), "x1": points[:, 0], "x2": points[:, 1]}
    table = pl.DataFrame(columns | {"event": event, RISK: forest.predict_proba(points)[:, 1]})
    found = Evaluation.of("Simulated", table, "event", 0.5, seed)
    test = found.cohort.split(found.cohort.patients // 2)[1]
    scores, held_out = (
        found.scorer(test.columns),
        np.column_stack([test.columns[n].numbers for n in ("x1", "x2")]),
    )

    def specks(title: str, series: dict[str, FloatArray]) -> Plot:
        return Plot.of(title, "x1", "x2", "specks", series)

    def removed(rate: float) -> BoolArray:
        return np.asarray(scores["mpc"] < np.quantile(scores["mpc"], 1 - rate))

    plots = [
        specks(title, {f"Class {each}": own[classes == each] for each in (0, 1)})
        for title, own, classes in (("Training rows", known, truth), ("Test rows", points, event))
    ]
    for name in ("ipc", "apc", "mpc"):
        band = np.digitize(scores[name], [0.6, 0.8])
        labels = {2: "0.8 or more", 0: "Under 0.6", 1: "0.6 to 0.8"}
        plots.append(
            specks(
                f"{name.upper()}, on held-out rows",
                {text: held_out[band == at] for at, text in labels.items()},
            )
        )
    plots.append(found.plot().model_copy(update={"title": "Metrics by declaration rate"}))
    plots += [
        specks(
            f"A declaration rate of {rate:.0%}",
            {"Kept": held_out[~removed(rate)], "Removed": held_out[removed(rate)]},
        )
        for rate in (0.85, 0.7)
    ]
    return Example(found, tuple(plots), float(removed(0.7)[held_out[:, 0] > _FAR].mean()))


def _drawn(
    clusters: tuple[tuple[int, int, tuple[float, float], tuple[float, float]], ...],
    rng: np.random.Generator,
) -> tuple[FloatArray, FloatArray]:
    points = [rng.normal(centre, spread, (size, 2)) for size, _, centre, spread in clusters]
    return np.vstack(points), np.concatenate([np.full(size, label) for size, label, *_ in clusters])
