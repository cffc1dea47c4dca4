"""The rows of the tables of Yu et al. Shares are from 0 to 1."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray
from signoff.explanations.comparisons import CATCH_RATES, Comparisons
from signoff.explanations.rule import TrustRule
from signoff.reliability.scores import confidence_from
from signoff.stats.agreement import cohen_kappas, ratio
from signoff.stats.counts import Scored
from signoff.stats.metrics import roc
from signoff.stats.planning import forecast
from signoff.stats.procedures import Budgets
from signoff.stats.recalibration import recalibrate
from signoff.stats.spotting import areas_of
from signoff.studies.scenarios import Run
from signoff.studies.splits import Halves, Judged

RULE = TrustRule()
BUDGETS = (0.10, 0.15, 0.20)
YU, OURS, OURS_BOTH = "Yu's certificate", "signoff, error alone", "signoff, error and missed events"

_NO_S = TrustRule(RULE.alpha / (1 - RULE.gamma), RULE.beta / (1 - RULE.gamma), 0)
_LOST = 0.1
_MOST_PLANNING = 2000

Row = dict[str, Any]


def deployment(run: Run, found: Comparisons) -> Iterator[Row]:
    """Table 1."""
    rows, errors = len(run.wrong), int(run.wrong.sum())
    scores = {"Trust rule": run.rows.score(RULE), "C alone": run.rows.C}
    for each in found.deployments:
        left = dict(zip(CATCH_RATES, each.residuals, strict=True))
        area = errors / rows if each.errors_range else None
        yield {
            "Gate": each.name,
            "Deployed": each.deployed,
            "Deferred": rows - each.deployed,
            "Errors deployed": each.errors,
            "Error, deployed %": ratio(each.errors, each.deployed),
            "Error, deferred %": ratio(errors - each.errors, rows - each.deployed),
            **{f"Left at h = {caught:g}": count for caught, count in left.items()},
            "AURC": areas_of(scores[each.name], run.wrong)[1] if each.name in scores else area,
        }


def scenario(run: Run) -> Row:
    """Of Table 2."""
    passed, wrong = run.rows.passed(RULE), run.wrong
    return {
        **run.label,
        "AUC": roc(run.probability, run.event).area(),
        "E": run.E.mean(),
        "S": run.S.mean(),
        "c_min": RULE.min_confidence(run.E.mean(), run.S.mean()),
        "Pass %": passed.mean(),
        "Error, deployed %": _share(wrong, passed),
        "Error, deferred %": _share(wrong, ~passed),
        "Pass with C = p %": replace(run.rows, C=run.probability).passed(RULE).mean(),
        "Imputed %": np.isnan(run.test.matrix).mean(),
        "Rows": len(wrong),
    }


def formulations(found: Comparisons) -> Iterator[Row]:
    """Table 3."""
    for each in found.forms:
        yield {
            "Score": each.name,
            "AURC": each.aurc,
            "Agreement with linear %": each.agreement,
            "Cohen's kappa": each.kappa,
            "r with linear": each.correlation,
            "Errors deployed": each.errors,
        }


def ablation(run: Run) -> Row:
    """Of Table 4."""
    full, without = run.rows.passed(RULE), run.rows.passed(_NO_S)
    [kappa] = cohen_kappas(np.column_stack([full, without]).astype(float), weighted=False)
    return {
        **run.label,
        "Pass, full %": full.mean(),
        "Pass, no S %": without.mean(),
        "Agreement %": np.mean(full == without),
        "Cohen's kappa": kappa,
        "Changed": int(np.sum(full != without)),
    }


def stress(run: Run, labs: Sequence[int], rng: np.random.Generator) -> Iterator[Row]:
    """Section 3.4. Each patient keeps their E and S."""
    matrix = run.test.matrix
    lost = {
        "Nothing lost": np.zeros(matrix.shape, bool),
        "10% of values": rng.random(matrix.shape) < _LOST,
    }
    if labs:
        whom = rng.random((len(matrix), 1)) < _LOST
        lost["All labs of 10% of patients"] = whom & np.isin(np.arange(matrix.shape[1]), labs)
    for name, gone in lost.items():
        hit = replace(run, probability=run.fitted.predict(np.where(gone, np.nan, matrix)))
        yield {
            "Lost": name,
            "AUC": roc(hit.probability, hit.event).area(),
            "Pass %": hit.rows.passed(RULE).mean(),
            "AURC of T": areas_of(hit.rows.score(RULE), hit.wrong)[1],
            "AURC of C": areas_of(hit.rows.C, hit.wrong)[1],
        }


def certificates(run: Run, splits: int, seed: int) -> Iterator[Row]:
    """Table 6, on one row of each patient. Our test is planned on the training rows."""
    rng, once = np.random.default_rng(seed), run.test.firsts
    halves = Halves(Scored(run.rows.C, run.probability >= 0.5, run.event).take(once), splits, rng)
    chance = run.fitted.held_out[:_MOST_PLANNING]
    fit = recalibrate(chance, run.train.events[run.outcome][:_MOST_PLANNING] == 1)
    ahead = forecast(confidence_from(chance, chance >= 0.5), chance >= 0.5, fit, rng)
    yield _certificate("Default trust rule", None, halves.fixed(run.rows.passed(RULE)[once]))
    for budget in BUDGETS:
        yield _certificate(YU, budget, halves.yu(budget))
        yield _certificate(OURS, budget, halves.planned(ahead, Budgets(budget, 1), rng))
        yield _certificate(OURS_BOTH, budget, halves.planned(ahead, Budgets(budget, budget), rng))


def _certificate(rule: str, budget: float | None, judged: Judged) -> Row:
    def spread(name: str, values: FloatArray) -> Row:
        low, high = np.quantile(values, [0.025, 0.975]) if len(values) else (np.nan, np.nan)
        return {
            f"{name} %": ratio(float(values.sum()), len(values)),
            f"{name}, from %": low,
            f"{name}, to %": high,
        }

    return {
        "Rule": rule,
        "Budget %": budget,
        **spread("Deployed", judged.coverage),
        **spread("Error", judged.error[judged.coverage > 0]),
        "Splits with none %": np.mean(judged.coverage == 0),
        "Splits over budget %": None if budget is None else np.mean(judged.error > budget),
        "On both halves %": None if budget is None else np.mean(judged.overall > budget),
    }


def _share(hit: BoolArray, among: BoolArray) -> FloatArray:
    return ratio(float(np.sum(hit & among)), float(among.sum()))
