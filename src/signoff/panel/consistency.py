"""How far experts agree with each other and with themselves, on first-round ratings."""

import numpy as np

from signoff.base.arrays import FloatArray
from signoff.base.records import Record
from signoff.panel.design import DIMENSIONS, OPTIONAL, RUBRIC
from signoff.panel.ratings import Ratings
from signoff.stats import agreement as stats
from signoff.stats.estimates import Figure, defined

SCALES = (*RUBRIC, *DIMENSIONS, *OPTIONAL)

_REPLICATES = 2000


class Agreement(Record):
    """On a vote. Kappa is undefined where all gave one answer to everything."""

    items: int  # with two or more votes
    observed: float | None
    kappa: float | None
    alpha: float | None

    def under(self, limit: float) -> bool:
        return self.kappa is not None and round(self.kappa, 9) < limit


class Scale(Record):
    """A row of Table 5 of Yu et al. The ICC's interval resamples explanations, not experts."""

    ratings: int
    mean: float
    sd: float | None
    median: float
    lowest: float
    highest: float
    icc: Figure
    kappa: float | None
    weighted_kappa: float | None  # the mean over pairs of experts
    alpha: float | None  # ordinal
    within_one: float | None


class Repeat(Record):
    """Test and retest. Kappa is Cohen's, weighted for a scale."""

    pairs: int
    same: float
    kappa: float | None


class Safety(Record):
    """Utility is the mean rating of explanations that a majority flagged, and of the others."""

    flagged: float  # of ratings
    majority: float  # of explanations
    unanimous: float | None
    agreement: Agreement
    pair_kappas: tuple[float, float] | None  # the lowest and the highest
    utility_flagged: float | None = None
    utility_others: float | None = None
    mann_whitney_u: float | None = None
    p_value: float | None = None


def agreement(votes: FloatArray) -> Agreement:
    return Agreement(
        items=int(np.count_nonzero(raters(votes) > 1)),
        observed=defined(stats.observed_agreement(votes)),
        kappa=defined(stats.fleiss_kappa(votes)),
        alpha=defined(stats.krippendorff_alpha(votes, "nominal")),
    )


def raters(votes: FloatArray) -> FloatArray:
    return np.asarray((1.0 - np.isnan(votes)).sum(axis=1))


def row_means(points: FloatArray) -> FloatArray:
    return stats.ratio(np.nansum(points, axis=1), raters(points))


def scales_of(ratings: Ratings, rng: np.random.Generator) -> dict[str, Scale]:
    said = ratings.first.scales
    rated = [name for name in SCALES if name in said and raters(said[name]).any()]
    return {name: _scale(said[name], rng) for name in rated}


def repeats_of(ratings: Ratings) -> dict[str, Repeat]:
    if ratings.retest is None:
        return {}
    first, again = (
        {"answer": each.answer, "acceptable": each.acceptable, **each.scales}
        for each in (ratings.first, ratings.retest)
    )
    found = {}
    for name in filter(first.__contains__, ("answer", "acceptable", "safety", *SCALES)):
        pairs = np.column_stack([first[name].ravel(), again[name].ravel()])
        if len(pairs := pairs[raters(pairs) == 2]):
            [kappa] = stats.cohen_kappas(pairs, weighted=name in SCALES)
            same = np.mean(pairs[:, 0] == pairs[:, 1])
            found[name] = Repeat(pairs=len(pairs), same=same, kappa=defined(kappa))
    return found


def safety_of(ratings: Ratings) -> Safety | None:
    said = ratings.first.scales
    if "safety" not in said or not raters(flags := said["safety"]).any():
        return None
    share, kappas = row_means(flags), _known(stats.cohen_kappas(flags, weighted=False))
    several = share[raters(flags) > 1]
    found = Safety(
        flagged=float(np.nanmean(flags)),
        majority=float(np.mean(_known(share) > 0.5)),
        unanimous=np.mean(several % 1 == 0) if len(several) else None,
        agreement=agreement(flags),
        pair_kappas=(float(kappas.min()), float(kappas.max())) if len(kappas) else None,
    )
    utility = row_means(said.get("overall_utility", said.get("usefulness", np.nan * flags)))
    flagged, others = _known(utility[share > 0.5]), _known(utility[share <= 0.5])
    if not len(flagged) or not len(others):
        return found
    from scipy.stats import mannwhitneyu

    test = mannwhitneyu(flagged.round(9), others.round(9))
    names = ("utility_flagged", "utility_others", "mann_whitney_u", "p_value")
    figures = map(defined, (flagged.mean(), others.mean(), test.statistic, test.pvalue))
    return found.model_copy(update=dict(zip(names, figures, strict=True)))


def _scale(points: FloatArray, rng: np.random.Generator) -> Scale:
    points = points[raters(points) > 0]
    given, value = _known(points), float(stats.icc(points))
    drawn = _known(stats.bootstrap_icc(points, _REPLICATES, rng))
    ends = np.quantile(drawn, [0.025, 0.975]) if len(drawn) and np.isfinite(value) else ()
    weighted = _known(stats.cohen_kappas(points, weighted=True))
    return Scale(
        ratings=len(given),
        mean=float(given.mean()),
        sd=float(given.std(ddof=1)) if len(given) > 1 else None,
        median=float(np.median(given)),
        lowest=float(given.min()),
        highest=float(given.max()),
        icc=Figure.of(value, *ends),
        kappa=defined(stats.fleiss_kappa(points)),
        weighted_kappa=float(weighted.mean()) if len(weighted) else None,
        alpha=defined(stats.krippendorff_alpha(points, "ordinal")),
        within_one=defined(stats.within_one(points)),
    )


def _known(values: FloatArray) -> FloatArray:
    return np.asarray(values[~np.isnan(values)])
