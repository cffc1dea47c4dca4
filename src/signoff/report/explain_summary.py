"""Explanations in words: the sentences of their page, and a few lines of plain text."""

from signoff.base.errors import counted, listed
from signoff.explanations.explaining import Explained
from signoff.report import wording
from signoff.report.numbers import decimal, percent

_METHODS = {
    "tree": "exact TreeSHAP",
    "tree, by shap": "exact TreeSHAP",
    "linear": "exact for a linear model",
    "sampled": "estimated from sampled orders of the features",
}


def about(results: Explained) -> list[str]:
    """What was explained, and what was checked."""
    lines = []
    if fit := results.stand_in:
        lines.append(
            f"The model itself was not given, so the reasons are those of a stand-in. On "
            f"{counted(fit.rows, 'held-out row')} it explains {percent(fit.r_squared)} of the "
            f"variance of the model's log-odds, and gives {percent(fit.agreement)} of its answers. "
            f"No reason is given where it fails: {counted(results.unreliable, 'patient')}."
        )
    if results.unscored:
        lines.append(f"Left out: {counted(results.unscored, 'row')} with no probability.")
    lines.append(
        f"Attributions are {_METHODS[results.method]}, in {results.scale}. They add up to each "
        f"probability within {max(results.largest_gap, 1e-12):.0e}."
    )
    median = (
        f", with a median of {results.median_changes:g} changes" if results.median_changes else ""
    )
    lines.append(
        f"A counterfactual was found for {results.counterfactuals:,} of {results.patients:,}"
        + f"{median}."
        + (f" Held fixed: {listed(results.fixed, most=20)}." if results.fixed else "")
    )
    if results.withheld:
        lines.append(
            f"Withheld as sensitive or identifying: {counted(results.withheld, 'column')}."
            " If a measurement was taken for an identifier, give it a unit in the dictionary."
        )
    return lines


def explain_summary(results: Explained) -> str:
    top = [f"Explained {counted(results.patients, 'patient')}.", *about(results)]
    table = [f"{'':<16}{'comprehensiveness':>18}{'sufficiency':>13}{'stability':>11}"] + [
        f"{each.method:<16}{decimal(each.comprehensiveness.value):>18}"
        f"{decimal(each.sufficiency.value):>13}{decimal(each.stability.value):>11}"
        for each in results.faithfulness
    ]
    cases = [f"Row {case.row:,}: {case.text}" for case in results.cases[:2]]
    return wording.paragraphs(results.title, top, table, cases, ["The files hold patient data."])
