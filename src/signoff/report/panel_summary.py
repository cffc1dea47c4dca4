"""A panel's results in words: the sentences of its report, and a few lines of plain text."""

from signoff.base.errors import counted
from signoff.panel.calibration import part_name
from signoff.panel.results import INDEX, PanelResults
from signoff.report import wording
from signoff.report.numbers import decimal, percent, span
from signoff.report.panel_progress import kappa
from signoff.report.ruling_wording import ruling_lines

_NAMES = {
    "har_outcome": "HAR, outcome",
    "har_rationale": "HAR, rationale",
    "har": "HAR",
    "eri": "ERI",
    "ee": "E_e",
    "accepts": "Share who accept",
    "E": "Computed E",
}


def name_of(quantity: str) -> str:
    return _NAMES.get(quantity) or part_name(quantity)


def headline(results: PanelResults) -> str:
    if results.tier is None:
        return "Ethical Explainability is undefined, for open ties or a lack of ratings"
    ee = f"{decimal(results.ee)} {span(results.figures['ee'])}".strip()
    return f"Ethical Explainability is {results.tier}: {ee}"


def about(results: PanelResults) -> list[str]:
    weights, low = results.weights, results.tier_of_lower_end
    source = {"given": "", "costs": ", from costs", "comparisons": ", from pairwise comparisons"}
    ratio = (
        "" if weights.inconsistency is None else f" (consistency ratio {weights.inconsistency:.2f})"
    )
    lines = [
        f"{counted(results.experts, 'simulated expert' if results.simulated else 'expert')} gave "
        f"{counted(results.ratings, 'rating')} of {counted(results.cases, 'case')}"
        + (", which are weighted to stand for the population." if results.weighted else "."),
        f"The weights are w_H = {weights.har_weight:.3g} and lambda = {weights.outcome_weight:.3g}"
        f"{source[weights.source]}{ratio}.",
    ]
    if results.tier and low != results.tier:
        lines.append(f"The lower end of the interval is {low}." if low else _NO_INTERVAL)
    return lines


_NO_INTERVAL = "An interval needs two or more cases and experts."


def cautions(results: PanelResults) -> list[str]:
    lines, ties = [], results.ties
    if results.simulated:
        lines.append("These ratings are simulated. No person gave them, and they show nothing.")
    if results.unfinished:
        lines.append(f"The study is not finished by {counted(results.unfinished, 'expert')}.")
    if count := ties.answers + ties.acceptable:
        low, high = map(decimal, ties.ee_range)
        lines.append(
            f"Left out of HAR until adjudication: {counted(count, 'tied vote')}. E_e would be "
            f"{low} if all went against the AI, and {high} if all went for it."
        )
    return lines


def truth(results: PanelResults) -> list[str]:
    """Whether the explanations led toward what happened."""
    if results.truth is None:
        return []
    known, _, wrong = results.truth.subsets
    gain = known.figures["gain"]
    lines = [
        f"The explanation changed the probability given to the truth by {decimal(gain.value)} "
        f"{span(gain)}".strip()
        + f", and the AI was wrong in {wrong.cases:,} of {counted(known.cases, 'case')}."
    ]
    if differed := results.truth.differed:
        followed = results.truth.followed
        lines.append(
            f"Experts who had not given a wrong AI's answer went over to it {followed:,} of "
            f"{counted(differed, 'time')} ({percent(followed / differed)})."
        )
    return lines


def panel_summary(results: PanelResults) -> str:
    figures = [
        f"  {name_of(name):<15}{decimal(results.figures[name].value):>9}  "
        f"{span(results.figures[name])}".rstrip()
        for name in INDEX
    ]
    checks = [
        f"Cases that reach E0 = {results.targets.e0:g}: {percent(results.reaches_e0)}.",
        f"Kappa on own answers: {kappa(results.answers)}.",
        f"Kappa on acceptability: {kappa(results.acceptable)}.",
        *(
            f"E_e of {each.name!r}: {decimal(each.figures['ee'].value)} {span(each.figures['ee'])}"
            for each in results.methods
            if len(results.methods) > 1
        ),
    ]
    return wording.paragraphs(
        results.title,
        [f"{headline(results)}.", *about(results), *cautions(results)],
        figures,
        checks,
        truth(results),
        ruling_lines(results.ruling),
    )
