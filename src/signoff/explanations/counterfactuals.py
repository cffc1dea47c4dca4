"""A few changes, within the ranges seen, that give a patient the other answer."""

from collections.abc import Callable, Generator, Sequence

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray
from signoff.explanations.features import Feature
from signoff.explanations.models import Model
from signoff.reliability.splits import round_edges

# It yields rows to ask the model about, is sent their probabilities, and ends with a row or None.
_Search = Generator[FloatArray, FloatArray, FloatArray | None]

_QUANTILES = np.linspace(0.01, 0.99, 50)
_COARSE = 5  # values of a number that the first step tries
_MOST_LEVELS = 12
_MOST_STEPS = 30
_DONORS = 100
_AT_ONCE = 40  # patients whose questions go to the model together


class Counterfactuals:
    """Add the best change until the answer flips; then drop and shrink changes while it stays so.

    Every row that is kept was put to the model as it is. A gap stays a gap.
    """

    def __init__(
        self,
        model: Model,
        features: Sequence[Feature],
        reference: FloatArray,
        free: BoolArray,
        threshold: float,
    ) -> None:
        self._model, self._free, self._threshold = model, free, threshold
        self._ordered = np.array([feature.levels is None for feature in features])
        self._grids, moves = [], []
        self._spread = np.ones(len(features))
        for at, values in enumerate(reference.T):
            seen = values[~np.isnan(values)]
            grid = tried = _grid(seen, self._ordered[at])
            if self._ordered[at] and len(grid):
                self._spread[at] = np.ptp(grid) or 1
                tried = np.unique(grid[np.linspace(0, len(grid) - 1, _COARSE).round().astype(int)])
            self._grids.append(grid)
            moves += [(at, value) for value in tried.tolist() if free[at]]
        self._feature = np.array([at for at, _ in moves], int)
        self._value = np.array([value for _, value in moves])
        some = reference[:: max(len(reference) // 5000, 1)]
        by_risk = some[np.argsort(model(some), kind="stable")]
        self._donors = {False: by_risk[:_DONORS], True: by_risk[-_DONORS:]}

    def find(
        self,
        rows: FloatArray,
        chance: FloatArray,
        tick: Callable[[float], None] = lambda done: None,
    ) -> list[dict[int, float] | None]:
        """For each row the new value of each feature that changes, or None if none was found."""
        found: list[dict[int, float] | None] = [None] * len(rows)
        asking: dict[int, tuple[_Search, FloatArray]] = {}

        def advance(at: int, search: _Search, answer: FloatArray | None) -> None:
            try:
                asking[at] = search, next(search) if answer is None else search.send(answer)
            except StopIteration as end:
                asking.pop(at, None)
                if end.value is not None:
                    changed = np.flatnonzero(_differs(end.value, rows[at]))
                    found[at] = {int(each): float(end.value[each]) for each in changed}

        started = 0
        while asking or started < len(rows):
            while len(asking) < _AT_ONCE and started < len(rows):
                advance(started, self._search(rows[started], chance[started]), None)
                started += 1
            waiting = list(asking.items())
            questions = [question for _, (_, question) in waiting]
            ends = np.cumsum(list(map(len, questions)))[:-1]
            answers = np.split(self._model(np.vstack(questions)), ends)
            for (at, (search, _)), answer in zip(waiting, answers, strict=True):
                advance(at, search, answer)
            tick(started / len(rows))
        return found

    def _search(self, row: FloatArray, chance: float) -> _Search:
        wanted = bool(chance < self._threshold)
        toward, now = 1 if wanted else -1, row

        def flips(chances: FloatArray) -> BoolArray:
            return np.asarray((chances >= self._threshold) == wanted)

        flipped = False
        for _ in range(_MOST_STEPS):
            own = row[self._feature]
            open_ = (now[self._feature] == own) & (self._value != own)
            feature, value = self._feature[open_], self._value[open_]
            chances = yield _changed(now, feature, value)
            if flipped := bool(flips(chances).any()):
                far = np.where(self._ordered[feature], np.abs(value - row[feature]), 1)
                best = np.where(flips(chances), far / self._spread[feature], np.inf).argmin()
            elif len(chances) and (toward * chances).max() > toward * chance:
                best = (toward * chances).argmax()
            else:
                break
            now, chance = _changed(now, feature[[best]], value[[best]])[0], chances[best]
            if flipped:
                break
        if not flipped:  # no single change helps, so take all from a patient with the other answer
            donors = self._on_grid(self._donors[wanted])
            whole = np.where(self._free & ~np.isnan(row) & ~np.isnan(donors), donors, row)
            if not flips(chances := (yield whole)).any():
                return None
            now = whole[(toward * chances).argmax()]

        while len(changed := np.flatnonzero(_differs(now, row))) > 1:
            fewer = _changed(now, changed, row[changed])
            if not flips(chances := (yield fewer)).any():
                break
            now = fewer[(toward * chances).argmax()]
        for at in changed[self._ordered[changed]]:
            grid, (low, high) = self._grids[at], sorted((row[at], now[at]))
            values = grid[(grid > low) & (grid < high)][:: 1 if now[at] > row[at] else -1]
            nearer = _changed(now, np.full(len(values), at), values)
            if (still := flips((yield nearer))).any():
                now = nearer[still.argmax()]
        return now

    def _on_grid(self, rows: FloatArray) -> FloatArray:
        moved = rows.copy()
        for at, grid in enumerate(self._grids):
            if len(grid):
                nearest = grid[np.abs(np.nan_to_num(rows[:, at, None]) - grid).argmin(axis=1)]
                moved[:, at] = np.where(np.isnan(rows[:, at]), np.nan, nearest)
        return moved


def _grid(seen: FloatArray, ordered: bool) -> FloatArray:
    """The commonest levels, or numbers of few digits: what the text prints is what was tried."""
    values, counts = np.unique(seen, return_counts=True)
    if not ordered:
        return values[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]
    if len(values) <= _MOST_LEVELS:
        return values
    edges = round_edges(seen, _QUANTILES)
    return np.unique(edges.clip(values[0], values[-1]))


def _changed(row: FloatArray, feature: np.ndarray, value: FloatArray) -> FloatArray:
    """A copy of the row for each change."""
    rows = np.tile(row, (len(feature), 1))
    rows[np.arange(len(feature)), feature] = value
    return rows


def _differs(one: FloatArray, other: FloatArray) -> BoolArray:
    return np.asarray((one != other) & ~np.isnan(other))
