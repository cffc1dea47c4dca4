"""The trust rule against the model's errors. What is fitted is judged on the other patients."""

from dataclasses import replace

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray, IntArray
from signoff.base.records import Record
from signoff.explanations.analyses import Trusted, correlation
from signoff.explanations.rule import TrustRule
from signoff.stats.declaration import STEPS, declare
from signoff.stats.estimates import Figure
from signoff.stats.recalibration import expit, logistic, logit
from signoff.stats.review import random_review, residual_errors
from signoff.stats.spotting import areas_of

CATCH_RATES = (0.5, 0.8, 1.0)

_GRID = 20
_FEWEST_ERRORS = 20


class Loss(Record):
    """0.4 MAE + 0.3 ECE + 0.2 FAR + 0.1 FRR, for some weights."""

    weights: tuple[float, float, float]
    loss: float
    mae: float
    ece: float
    false_accept: float
    false_reject: float
    aurc: float


class WeightSearch(Record):
    tried: int
    best: tuple[Loss, ...]  # on the fitting rows
    chosen: Loss  # these two on the held-out rows
    given: Loss


class Form(Record):
    """A score, set beside the linear rule at the same coverage. Ties are split evenly."""

    name: str
    aurc: float
    errors: float
    agreement: float
    kappa: float | None
    correlation: float | None
    passed: float | None  # these two if it meets the rule's own threshold
    same_threshold_agreement: float | None
    curve: tuple[tuple[float, float], ...]


class Deployment(Record):
    """A column of the paper's Table 1."""

    name: str
    deployed: int
    errors: float
    residuals: tuple[float, ...]  # at each of `CATCH_RATES`
    errors_range: tuple[int, int] | None = None


class Beyond(Record):
    """Whether adding E to C predicts errors better on held-out rows."""

    gain: Figure  # in log loss, as a share of that with C alone
    auc_without: float
    auc_with: float
    tells: bool


class Comparisons(Record):
    fitting_rows: int
    test_rows: int
    deployments: tuple[Deployment, ...]  # on all rows
    search: WeightSearch
    forms: tuple[Form, ...]
    interaction: dict[str, float]
    beyond: Beyond | None  # None with too few errors, or if E never varies


def compare(
    rows: Trusted, right: BoolArray, patient: IntArray | None, cut: int, rule: TrustRule
) -> Comparisons:
    """The first `cut` rows fit, and the rest judge."""
    fitting, test = rows.take(slice(cut)), rows.take(slice(cut, None))
    losses = sorted(
        (_loss(fitting, right[:cut], each) for each in _simplex(rule)), key=lambda each: each.loss
    )
    alpha, beta, gamma = losses[0].weights
    terms = _interactions(rows)
    slopes, _ = logistic(terms[:cut], right[:cut], np.zeros(7), np.diag([1e-6, *[1.0] * 6]))
    power = test.C**rule.alpha * test.E**rule.beta * test.S**rule.gamma
    scores = {
        "Linear": test.score(rule),
        "Multiplicative": power,
        "Interaction, fitted": expit(terms[cut:] @ slopes),
        "Without S": (rule.alpha * test.C + rule.beta * test.E) / max(1 - rule.gamma, 1e-12),
        "C as the positive class's probability": replace(test, C=test.probability).score(rule),
        "C alone": test.C,
        "E alone": test.E,
    }
    on_its_scale = ("Linear", "Multiplicative", "Without S", "C as")
    return Comparisons(
        fitting_rows=cut,
        test_rows=len(right) - cut,
        deployments=_deployments(rows, ~right, rule),
        search=WeightSearch(
            tried=len(losses),
            best=tuple(losses[:5]),
            chosen=_loss(test, right[cut:], replace(rule, alpha=alpha, beta=beta, gamma=gamma)),
            given=_loss(test, right[cut:], rule),
        ),
        forms=tuple(
            _form(name, score, test, ~right[cut:], rule, name.startswith(on_its_scale))
            for name, score in scores.items()
        ),
        interaction=dict(zip(("1", "C", "E", "S", "CE", "CS", "ES"), slopes.tolist(), strict=True)),
        beyond=beyond_confidence(rows, right, patient, cut),
    )


def beyond_confidence(
    rows: Trusted, right: BoolArray, patient: IntArray | None, cut: int
) -> Beyond | None:
    """Two logistic models of being right, one with E, and their paired losses on held-out rows.

    C enters as a bent line, with the answer, so that E gets no credit for mending its calibration.
    If E tells nothing, the model with it is no better, and the interval is seldom above 0.
    """
    counts = [np.count_nonzero(side == each) for side in np.split(right, [cut]) for each in (0, 1)]
    if min(counts) < _FEWEST_ERRORS or rows.E[:cut].std() < 1e-9:
        return None
    odds = logit(rows.C.clip(1e-3, 1 - 1e-3))
    bends = [np.maximum(odds - knot, 0) for knot in np.quantile(odds[:cut], [0.25, 0.5, 0.75])]
    standard = (rows.E - rows.E[:cut].mean()) / rows.E[:cut].std()
    yes = np.abs(rows.C - rows.probability) < 1e-9
    terms: FloatArray = np.column_stack(
        [np.ones(len(odds)), odds, *bends, yes, yes * odds, standard]
    )
    losses, aucs = [], []
    for used in (terms[:, :-1], terms):
        precision = np.diag([0.01, 0.01, *[1.0] * (used.shape[1] - 2)])
        slopes, _ = logistic(used[:cut], right[:cut], np.zeros(len(precision)), precision)
        log_odds = used[cut:] @ slopes
        losses.append(np.logaddexp(0, np.where(right[cut:], -log_odds, log_odds)))
        aucs.append(areas_of(log_odds, ~right[cut:])[0])
    gains = (losses[0] - losses[1]) / losses[0].mean()
    who = np.arange(len(gains)) if patient is None else patient[cut:] - patient[cut]
    half = 1.96 * np.sqrt((np.bincount(who, gains - gains.mean()) ** 2).sum()) / len(gains)
    gain = Figure(value=gains.mean(), low=gains.mean() - half, high=gains.mean() + half)
    return Beyond(gain=gain, auc_without=aucs[0], auc_with=aucs[1], tells=gains.mean() > half)


def _simplex(rule: TrustRule) -> list[TrustRule]:
    return [
        replace(rule, alpha=a / _GRID, beta=b / _GRID, gamma=(_GRID - a - b) / _GRID)
        for a in range(_GRID, -1, -1)
        for b in range(_GRID - a + 1)
    ]


def _loss(rows: Trusted, right: BoolArray, rule: TrustRule) -> Loss:
    score, passed = rows.score(rule), rows.passed(rule)
    mae = np.abs(score - right).mean()
    ece = np.abs(np.bincount((10 * score).astype(int).clip(0, 9), score - right)).sum() / len(score)
    accept = float(passed[~right].mean()) if not right.all() else 0.0
    reject = float(1 - passed[right].mean()) if right.any() else 0.0
    return Loss(
        weights=(rule.alpha, rule.beta, rule.gamma),
        loss=0.4 * mae + 0.3 * ece + 0.2 * accept + 0.1 * reject,
        mae=mae,
        ece=ece,
        false_accept=accept,
        false_reject=reject,
        aurc=areas_of(score, ~right)[1],
    )


def _interactions(rows: Trusted) -> FloatArray:
    C, E, S = rows.C, rows.E, rows.S
    return np.column_stack([np.ones(len(C)), C, E, S, C * E, C * S, E * S])


def _places(score: FloatArray) -> IntArray:
    return np.unique(-score.round(12), return_inverse=True)[1]


def _top(score: FloatArray, count: int) -> FloatArray:
    """Each row's chance of being among the first `count`, with ties broken at random."""
    place = _places(score)
    tied = np.bincount(place)
    return np.asarray(((count - (tied.cumsum() - tied)) / tied).clip(0, 1)[place])


def _form(
    name: str, score: FloatArray, rows: Trusted, wrong: BoolArray, rule: TrustRule, scaled: bool
) -> Form:
    passed = rows.passed(rule)
    margin = score - rule.threshold(rows.E)
    own, chosen = margin >= -1e-12, _top(margin if scaled else score, int(passed.sum()))
    agreement, by_chance = 1 - np.abs(chosen - passed).mean(), 1 - 2 * passed.var()
    step = declare(score)[1]
    kept, errors = (np.bincount(step, weight, STEPS).cumsum() for weight in (None, wrong))
    return Form(
        name=name,
        aurc=areas_of(score, wrong)[1],
        errors=float(chosen @ wrong),
        agreement=agreement,
        kappa=(agreement - by_chance) / (1 - by_chance) if by_chance < 1 else None,
        correlation=correlation(score, rows.score(rule)),
        passed=own.mean() if scaled else None,
        same_threshold_agreement=(own == passed).mean() if scaled else None,
        curve=tuple(
            dict.fromkeys(zip((kept / len(step)).tolist(), (errors / kept).tolist(), strict=True))
        ),
    )


def _deployments(rows: Trusted, wrong: BoolArray, rule: TrustRule) -> tuple[Deployment, ...]:
    passed, errors = rows.passed(rule), int(wrong.sum())
    count = int(passed.sum())
    mean, low, high = random_review(len(wrong), errors, len(wrong) - count)

    def column(
        name: str, deployed: int, left: float, span: tuple[int, int] | None = None
    ) -> Deployment:
        residuals = tuple(residual_errors(errors, errors - left, each) for each in CATCH_RATES)
        return Deployment(
            name=name, deployed=deployed, errors=left, residuals=residuals, errors_range=span
        )

    return (
        column("No gate", len(wrong), errors),
        column("Trust rule", count, int((passed & wrong).sum())),
        column("C alone", count, float(_top(rows.C, count) @ wrong)),
        column("Random review", count, errors - mean, (errors - high, errors - low)),
    )
