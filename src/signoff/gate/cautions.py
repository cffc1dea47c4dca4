"""The profiles whose automatic rows get a warning (Lefebvre et al., Figure 6).

A warning moves no row in or out of the automatic ones, so the certificate is untouched.
"""

from dataclasses import replace
from typing import Literal

from signoff.base.records import FEWEST_NAMED, Record
from signoff.gate.options import Options
from signoff.gate.rule import Caution, Rule, Verdicts
from signoff.reliability.claims import Claim, rate_claim, weak_claim
from signoff.reliability.confirmation import Sought, confirm
from signoff.reliability.med3pa import PaperScore
from signoff.reliability.profiles import Profile
from signoff.reliability.scores import MOST_FITTING
from signoff.reliability.splits import Splits
from signoff.stats.estimates import Estimate, estimate
from signoff.tables.cohort import Cohort


class Warned(Record):
    """The test rows that get one caution."""

    rule: str
    kind: str
    reason: str
    error: Estimate  # of the automatic rows that get it


def describe_cautions(rule: Rule, test: Cohort, verdicts: Verdicts) -> tuple[Warned, ...]:
    profile, wrong = rule.profiles(test.columns), verdicts.prediction != test.event
    return tuple(
        Warned(
            rule=str(caution.profile),
            kind=caution.kind,
            reason=caution.reason,
            error=estimate(wrong, verdicts.automatic & (profile == at), test.patient),
        )
        for at, caution in enumerate(rule.cautions)
    )


def caution_claims(cohort: Cohort, rule: Rule, verdicts: Verdicts, max_error: float) -> list[Claim]:
    """That a profile is weak, and that its automatic rows exceed the error budget."""
    weak = weak_claim(cohort, rule.threshold)
    over = rate_claim("over budget", verdicts.automatic, weak.hit, max_error)
    return [weak, replace(over, stands_out=False)]


def find_cautions(
    cohort: Cohort,
    rule: Rule,
    verdicts: Verdicts,
    fitted_patients: int,
    max_error: float,
    options: Options,
) -> tuple[Caution, ...]:
    """Search half the patients, among them all that `rule` was fitted on, and test on the rest."""
    fitting, test = cohort.split(max(min(cohort.patients // 2, MOST_FITTING), fitted_patients))
    if not cohort.features or min(fitting.patients, test.patients) < FEWEST_NAMED:
        return ()
    tree = rule.score.tree if isinstance(rule.score, PaperScore) else None
    nodes = [profile for _, profile, _ in tree.walk(cohort.with_gaps())] if tree else []
    weak, over = caution_claims(cohort, rule, verdicts, max_error)
    unfitted = options.threshold != "youden" and rule.scale is None
    sought = [Sought(weak, 0.5, both_ways=unfitted), Sought(over, 0.5)]
    confirmed, _ = confirm(cohort, Splits(fitting), sought, options.delta, nodes)
    cautions: dict[Profile, Caution] = {}
    for each in confirmed:
        kind: Literal["weak", "over budget"] = "weak" if each.claim is weak else "over budget"
        cautions.setdefault(each.profile, Caution(profile=each.profile, kind=kind))
    return tuple(cautions.values())
