"""Parts of a panel's result set side by side: groups, disciplines, and computed measures."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray
from signoff.panel.design import DIMENSIONS
from signoff.panel.index import Quantity, Values, item_values, means, shares_of
from signoff.panel.ratings import Ratings
from signoff.panel.results import Correlation, Discipline
from signoff.stats.estimates import Figure, defined

FEWEST_IN_GROUP = 5  # cases
OTHERS = "(smaller groups)"

_MOST_GROUPS = 30
_FEWEST_IN_DISCIPLINE = 2  # or it would show one person's ratings
_CORRELATED = ("ee", "eri", "accepts", *DIMENSIONS)


def groups_of(names: Sequence[str]) -> dict[str, BoolArray]:
    """The cases of each group that is large enough, and those of the smaller ones together."""
    sizes, names_ = Counter(names), np.array(names)
    largest = sorted(sizes, key=lambda name: (-sizes[name], name))[:_MOST_GROUPS]
    found = {name: names_ == name for name in sorted(largest) if sizes[name] >= FEWEST_IN_GROUP}
    rest = ~np.isin(names_, list(found))
    return found | ({OTHERS: rest} if rest.sum() >= FEWEST_IN_GROUP else {})


def disciplines_of(ratings: Ratings, more: Mapping[str, Quantity]) -> Iterator[Discipline]:
    shares = shares_of(ratings, np.ones(len(ratings.case_of), bool))
    sizes = Counter(ratings.disciplines or ())
    for name, size in sorted(sizes.items()):
        if _FEWEST_IN_DISCIPLINE <= size < len(ratings.experts):
            own = 1.0 * (np.array(ratings.disciplines) == name)
            found = means(item_values(ratings, own, more), shares)
            figures = {each: defined(found[each]) for each in ("agrees", "accepts", "eri")}
            yield Discipline(name=name, experts=size, **figures)


def correlations_of(ratings: Ratings, values: Values) -> Iterator[Correlation]:
    """A method at a time, so that the cases are independent."""
    pairs = [(m, ratings.measures[m], r) for m in ratings.measures for r in _CORRELATED]
    pairs += [("usefulness", values["usefulness"], "ee")] if "usefulness" in values else []
    for at, method in enumerate(ratings.methods):
        for measure, computed, rating in pairs:
            if rating in values:
                both = np.stack([computed, values[rating]])[:, ratings.method_of == at].round(9)
                both = both[:, ~np.isnan(both).any(axis=0)]
                if both.shape[1] > 3 and np.ptp(both, axis=1).all():
                    yield _correlation(method, measure, rating, both)


def _correlation(method: str, measure: str, rating: str, both: FloatArray) -> Correlation:
    from scipy import stats

    linear, ranked = stats.pearsonr(*both), stats.spearmanr(*both)
    return Correlation(
        method=method,
        measure=measure,
        rating=rating,
        cases=both.shape[1],
        pearson=Figure.of(linear.statistic, *linear.confidence_interval()),
        pearson_p=linear.pvalue,
        spearman=ranked.statistic,
        spearman_p=ranked.pvalue,
    )
