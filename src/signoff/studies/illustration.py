"""The clinical illustration of Lefebvre et al. (Figure 6): one patient for each decision."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from signoff.base.arrays import IntArray
from signoff.base.records import FEWEST_NAMED
from signoff.gate.certification import certify_cohort
from signoff.gate.decided import DECISIONS, Decided
from signoff.gate.options import Options
from signoff.tables.cohort import Cohort
from signoff.tables.groups import groups_of
from signoff.tables.loading import Loaded

RATE = 0.95

_MOST_SHOWN = 6  # columns


@dataclass(frozen=True)
class Illustration:
    rows: list[dict[str, Any]]
    cautions: list[str]
    note: str


def illustrate(loaded: Loaded, threshold: Any, seed: int) -> Illustration:
    """A gate on the MPC at the paper's declaration rate. The patients are from its test rows."""
    options = Options(
        max_error=1,
        max_missed=1,
        delta=0.05,
        threshold=threshold,
        confidence="mpc",
        method="fallback",
        answers="both",
        seed=seed,
        rate=RATE,
    )
    gate, results = certify_cohort(loaded, options, None)
    rule, certificate = gate.rule, gate.certificate
    test = loaded.cohort.take(slice(len(loaded.cohort) - certificate.test_rows, None))
    decided = Decided.of(rule, test.columns, {}).frame()
    named = [name for each in rule.cautions for name in each.profile.columns]
    shown = list(dict.fromkeys([*named, *rule.score.columns]))[:_MOST_SHOWN]
    rows = []
    for decision in DECISIONS[::-1]:
        among = (decided["decision"] == decision).arg_true().to_numpy()
        if len(among):  # the one of middling confidence
            ranked = among[np.argsort(decided["confidence"].to_numpy()[among], kind="stable")]
            said = decided.row(at := int(ranked[len(ranked) // 2]), named=True)
            rows.append(
                {
                    "Decision": decision,
                    "Patient": _described(test, at, shown),
                    "Risk": round(test.probability[at], 2),
                    "Answer": {0: "no", 1: "yes"}.get(said["prediction"]),
                    "MPC": round(said["confidence"], 2),
                    "Why": ": ".join(filter(None, [said["reason"], said["profile"]])),
                }
            )
    note = f"Each is described in terms that {FEWEST_NAMED} patients or more share. "
    note += f"The threshold is {results.threshold:.3g}. At a declaration rate of {RATE:.0%}, "
    note += (
        f"the certified error is at most {certificate.max_error:.1%}."
        if gate.certified
        else "nothing was certified."
    )
    return Illustration(rows, [str(each.profile) for each in rule.cautions], note)


def _described(cohort: Cohort, at: int, columns: list[str]) -> str:
    """A row's groups, as many as leave enough patients alike."""
    alike: IntArray = np.arange(len(cohort))
    words = []
    for name in columns:
        for label, rows in groups_of(cohort, name).items():
            both = np.intersect1d(alike, rows)
            if at in both and len(np.unique(cohort.patient_numbers[both])) >= FEWEST_NAMED:
                alike = both
                words.append(f"{name} {label}")
    return "; ".join(words)
