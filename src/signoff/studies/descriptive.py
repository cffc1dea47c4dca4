"""The descriptive table of some sets of patients."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from signoff.base.arrays import BoolArray
from signoff.base.records import FEWEST_NAMED
from signoff.studies.sites import Site

_NONE = "not recorded"


def described(sets: Sequence[Site], outcome: str) -> Iterator[dict[str, str]]:
    def row(label: str, cells: Iterable[str]) -> dict[str, str]:
        return {"Variable": label} | dict(zip((each.name for each in sets), cells, strict=True))

    yield row("Rows", (f"{len(each):,}" for each in sets))
    yield row(outcome, (f"{each.events[outcome].mean():.1%}" for each in sets))
    for at, feature in enumerate(sets[0].features):
        label, unit = feature.entry.label, feature.entry.unit
        if feature.levels is None and not feature.flag:
            yield row(f"{label}, {unit}" if unit else label, (_spread(each, at) for each in sets))
            continue
        for code, level in enumerate(feature.levels) if feature.levels else [(1, "yes")]:
            if any(_enough(each, each.matrix[:, at] == code) for each in sets):
                yield row(f"{label}: {level}", (_share(each, at, code) for each in sets))


def _enough(site: Site, rows: BoolArray) -> bool:
    return len(np.unique(site.patient[rows])) >= FEWEST_NAMED


def _share(site: Site, at: int, level: int) -> str:
    hit, known = site.matrix[:, at] == level, np.count_nonzero(~np.isnan(site.matrix[:, at]))
    if not known:
        return _NONE
    return f"{hit.sum() / known:.1%}" if _enough(site, hit) else "few" if hit.any() else "0%"


def _spread(site: Site, at: int) -> str:
    if not _enough(site, known := ~np.isnan(site.matrix[:, at])):
        return "few" if known.any() else _NONE
    values, gaps = site.matrix[known, at], float(np.mean(~known))
    mean, sd = (f"{float(f'{each:.3g}'):,g}" for each in (values.mean(), values.std()))
    return f"{mean} ({sd})" + f"; {gaps:.0%} missing" * (gaps > 0.005)
