"""The clinical illustration of Lefebvre et al. (Figure 6): one patient for each decision."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from signoff.gate.certification import certify_cohort
from signoff.gate.decided import DECISIONS, Decided
from signoff.gate.options import Options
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
            at = int(
                among[
                    np.argsort(decided["confidence"].to_numpy()[among], kind="stable")[
                        len(among) // 2
                    ]
                ]
            )
            said, cells = decided.row(at, named=True), {}
            for name in shown:
                levels = test.columns[name].take(slice(at, at + 1)).levels()
                cells[name] = levels.labels[0] if len(levels.labels) else "not recorded"
            rows.append(
                {
                    "Decision": decision,
                    "Patient": "; ".join(f"{name} {cell}" for name, cell in cells.items()),
                    "Risk": test.probability[at],
                    "Answer": {0: "no", 1: "yes"}.get(said["prediction"]),
                    "MPC": said["confidence"],
                    "Why": ": ".join(filter(None, [said["reason"], said["profile"]])),
                }
            )
    note = f"The threshold is {results.threshold:.3g}. At a declaration rate of {RATE:.0%}, "
    note += (
        f"the certified error is at most {certificate.max_error:.1%}."
        if gate.certified
        else "nothing was certified."
    )
    return Illustration(rows, [str(each.profile) for each in rule.cautions], note)
