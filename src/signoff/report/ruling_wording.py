"""A policy, and what it made of a panel, in words."""

from signoff.base.errors import counted, listed
from signoff.gate.ruling import Band, Policy, Ruling
from signoff.report.numbers import decimal, exact, span


def budgets(band: Band) -> str:
    return f"{exact(band.max_error)} error and {exact(band.missed)} of events missed"


def verdict(ruling: Ruling) -> str:
    allows = "no autonomy" if ruling.band is None else f"up to {budgets(ruling.band)}"
    return f"The policy {ruling.policy.name!r} allows {allows}."


def finding(ruling: Ruling) -> str:
    return (
        f"For the explanations {ruling.method!r}, {counted(ruling.experts, 'expert')} and "
        f"{counted(ruling.cases, 'case')} gave an E_e of "
        f"{f'{decimal(ruling.ee.value)} {span(ruling.ee)}'.strip()}."
    )


def warnings(ruling: Ruling) -> list[str]:
    simulated = "The panel was simulated: no person rated anything. This is not for real patients."
    example = "The policy is an example, which no committee has adopted."
    unknown = listed(column for column, gap in ruling.gaps.items() if gap is None)
    unfair = f"Fairness by {unknown} was not checked: too few cases are outside one group."
    return (
        [simulated] * ruling.simulated
        + [example] * ruling.policy.example
        + [unfair] * bool(unknown)
    )


def aside(ruling: Ruling) -> list[str]:
    if (count := ruling.patients_aside) is None:
        return []
    if not count:
        return [
            "None of the panel's patients is in this table, so signoff cannot check that it is "
            "of the model that the panel judged."
        ]
    return [
        f"The panel had set aside {count:,} of these patients, and they stayed out of the test."
    ]


def conditions(policy: Policy) -> str:
    gap = "" if policy.max_gap is None else f", no subgroup gap past {policy.max_gap:g}"
    return (
        f"It asks for {counted(policy.min_cases, 'case')}, {policy.min_experts} experts, "
        f"a kappa of {policy.min_kappa:g}{gap} and no open tie. Its weights are "
        f"w_H = {policy.har_weight:g} and lambda = {policy.outcome_weight:g}."
    )


def ruling_lines(ruling: Ruling | None) -> list[str]:
    if ruling is None:
        return []
    reasons = (f"  - {each}" for each in ruling.reasons)
    return [verdict(ruling), *reasons, finding(ruling), *aside(ruling), *warnings(ruling)]
