"""A trust run in words: the sentences of its report, and a few lines of plain text."""

from signoff.base.errors import counted
from signoff.explanations.scoring import Trust
from signoff.report import wording
from signoff.report.numbers import decimal, percent, relative

NO_GUARANTEE = (
    "E and S are not validated against clinicians, and the rule has no error guarantee. "
    "To act on T, give scores.csv to signoff certify, with --confidence T."
)
FAULTS = {
    "number": "a wrong value",
    "unit": "a wrong unit",
    "level": "high, low or normal, wrongly",
    "missing": "missing, wrongly",
    "direction": "the wrong direction",
}


def headline(results: Trust) -> str:
    if results.faulty_texts:
        return (
            f"Something is untrue in {results.faulty_texts:,} of {counted(results.texts, 'text')}"
        )
    if not results.claims:
        return f"Nothing in {counted(results.texts, 'text')} could be checked"
    return f"No fault was found in {counted(results.texts, 'text')}"


def grounding(results: Trust) -> list[str]:
    lines = [f"{counted(results.claims, 'claim')} could be checked against the patients' rows."]
    lines += [f"With {FAULTS[kind]}: {counted(n, 'text')}." for kind, n in results.faults.items()]
    if results.unchecked_texts and results.claims:
        lines.append(f"Nothing could be checked in {counted(results.unchecked_texts, 'text')}.")
    if results.unread_numbers:
        lines.append(
            f"Tied to no column, so not checked: {counted(results.unread_numbers, 'number')}."
        )
    if not results.has_attributions:
        lines.append("With no attributions, directions were not checked, and E counts any feature.")
    if not results.has_fidelity:
        lines.append("With no model, fidelity is 0, so E is at most 0.9.")
    return lines


def beyond(results: Trust) -> str:
    """The question that the paper leaves open."""
    if results.comparisons is None:
        return "Whether E tells anything about errors beyond C takes --outcome and --probability."
    if (found := results.comparisons.beyond) is None:
        return (
            "Whether E tells anything about errors beyond C cannot be tested: E never varies, or "
            "a half of the patients has under 20 errors."
        )
    verdict = "E tells something" if found.tells else "There is no evidence that E tells anything"
    return (
        f"{verdict} about errors beyond C. Adding it gains {relative(found.gain.value)} of "
        f"held-out log loss ({relative(found.gain.low)} to {relative(found.gain.high)}), and takes "
        "the AUC for spotting errors "
        f"from {decimal(found.auc_without)} to {decimal(found.auc_with)}."
    )


def rule(results: Trust) -> list[str]:
    if (seen := results.behaviour) is None:
        return ["With no --probability there is no C, so the rule was not analysed."]
    lines = [f"The rule passes {percent(seen.passed)} of {counted(seen.rows, 'prediction')}."]
    if seen.min_confidence is not None:
        lines.append(
            f"At the mean E and S, that is a cutoff of {decimal(seen.min_confidence)} on C."
        )
    if seen.passed == 1:
        lines.append("Good texts make the rule lax: here it would send nobody to review.")
    if results.comparisons:
        _, ours, alone, random = results.comparisons.deployments
        lines.append(
            f"It lets through {ours.errors:,.0f} errors. At the same coverage, C alone lets "
            f"through {alone.errors:,.0f} and random review {random.errors:,.0f}."
        )
    return [*lines, beyond(results)]


def trust_summary(results: Trust) -> str:
    scores = [
        f"{each.name} is {decimal(each.mean)} on average (SD {decimal(each.sd)})."
        for each in results.spreads
        if each.weight is None
    ]
    examples = [f"  Row {each.row:,}: {'; '.join(each.faults)}." for each in results.examples[:3]]
    left_out = [
        f"Left out: {counted(n, 'row')} ({why})." for why, n in results.rows_left_out.items()
    ]
    top = [f"{headline(results)}.", *grounding(results), *examples]
    return wording.paragraphs(results.title, top, scores + rule(results), left_out, [NO_GUARANTEE])
