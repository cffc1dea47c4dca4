"""An audit in words: the sentences of its report, and a few lines of plain text."""

from signoff.base.errors import counted, listed
from signoff.base.records import FEWEST_NAMED
from signoff.reliability.claims import FAR_MORE
from signoff.reliability.findings import ConfirmedProfile, Findings
from signoff.report import export_wording, wording
from signoff.report.numbers import decimal, exact, per_hundred, percent, relative, span, tenths
from signoff.tables.stays import NO_SCORE

METRIC_NAMES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "auc": "AUC",
    "auprc": "AUPRC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "f1": "F1",
    "mcc": "MCC",
    "brier": "Brier score",
}
KINDS = {
    "weak": "Weak: the model errs far more than its probabilities imply",
    "errs often": "Errs often: more than the model implies, but not confirmed as weak",
    "hard": "Hard: the model errs often, and says so",
    "misses": "Where events are missed most",
}


def of_kind(findings: Findings, kind: str) -> list[ConfirmedProfile]:
    """Best supported first or, for missed events, those that miss the most first."""
    found = [each for each in findings.profiles if each.kind == kind]
    return sorted(found, key=lambda each: -each.missed.count) if kind == "misses" else found


def headline(findings: Findings) -> str:
    weak = len(of_kind(findings, "weak"))
    if not findings.features:
        return "No profile could be sought: the table has no features"
    return f"{counted(weak, 'weak profile')} confirmed" if weak else "No weak profile confirmed"


def overall(findings: Findings) -> list[str]:
    """The model's errors in everyone, which a profile is measured against."""
    everyone = findings.overall
    lines = [
        f"On {counted(findings.test_rows, 'held-out row')}, {percent(everyone.error.share)} of "
        f"answers are wrong, where the model's probabilities imply {percent(everyone.implied)}."
    ]
    if (everyone.error.low or 0) > FAR_MORE * (everyone.implied or 0):
        lines.append("The model is too sure of itself overall. A weak profile is worse still.")
    return lines


def suggestion(findings: Findings) -> str:
    found = findings.suggestion
    assert found is not None
    name = METRIC_NAMES[found.metric]
    if found.rate is None:
        wanted = "is defined" if found.reach is None else f"reaches {found.reach:g}"
        return f"At no declaration rate that keeps 30 rows or more {name} {wanted}."
    where = f"at a declaration rate of {exact(found.rate)}"
    text = (
        f"is best {where}" if found.reach is None else f"reaches {found.reach:g} {where}, at most"
    )
    if found.rate == 1:
        return f"{name} {text}."
    gain = "is optimistic" if found.beyond_chance else "may be chance"
    return f"{name} {text}. That rate was picked on these rows, and the gain {gain}."


def unshown(findings: Findings) -> list[str]:
    return [
        f"Not shown: {counted(rows, 'held-out row')} in groups of {column} with under "
        f"{FEWEST_NAMED} patients."
        for column, rows in findings.unshown.items()
    ]


def alert(findings: Findings) -> list[str]:
    """The model as an alert, at its own threshold."""
    [own] = (each for each in findings.alerting.table if each.own)
    found, unit = own.sensitivity, findings.table.unit
    lines = [
        f"As an alert at {own.threshold:.12g}, on {counted(own.alerts.total, unit)}: sensitivity "
        f"{percent(found.share)}, PPV {percent(own.ppv.share)}, {per_hundred(own.alerts.share)} "
        f"alerts per 100, number needed to evaluate {tenths(own.needed_to_evaluate.value)}."
    ]
    if own.lead:
        lines.append(
            f"The first alert came a median of {own.lead.median:g} hours before the event."
        )
    left_out = findings.table.events_left_out
    unscored = sum(n for why, n in left_out.items() if why.startswith((NO_SCORE, "no probability")))
    if unscored and findings.options.threshold != "youden":
        lines.append(
            f"With the {counted(unscored, 'event')} that had no score to alert on, sensitivity is "
            f"{percent(found.count / (found.total + unscored))}."
        )
    return lines


def audit_summary(findings: Findings) -> str:
    roles, table = findings.roles, findings.table
    parts = [[f"{headline(findings)}.", *overall(findings), *export_wording.population(roles)]]
    parts.append(alert(findings))
    for kind, lead in KINDS.items():
        if profiles := of_kind(findings, kind):
            parts.append([f"{lead}:", *map(_profile, profiles)])
    parts.append(
        ["AUC for spotting the model's errors:"]
        + [
            f"  {each.score:<9} {decimal(each.auc.value)}  {span(each.auc)}"
            for each in findings.spotting
        ]
    )
    if findings.suggestion:
        changes = (
            f"  {METRIC_NAMES[name]:<18} {decimal(c.at_full)} to {decimal(c.at_rate)}  "
            + relative(c.relative)
            for name, c in findings.suggestion.changes.items()
        )
        parts.append([f"By {findings.confidence}: {suggestion(findings)}", *changes])
    if groups := findings.groups:
        parts.append(
            [f"Groups, with review at a declaration rate of {exact(findings.rate)}:"]
            + [
                f"  {each.column} {each.value}: {percent(each.error.share)} wrong, "
                f"{percent(each.missed.share)} of events missed, "
                f"{percent(each.review.share)} reviewed"
                for each in groups[:20]
            ]
            + [f"  and {len(groups) - 20:,} more in the report"] * (len(groups) > 20)
        )
    parts.append(unshown(findings))
    used = [f"Features: {listed(findings.features, most=60) or 'none'}."]
    used += export_wording.reading(roles, table) + wording.left_out(table)
    return wording.paragraphs(findings.title, *parts, export_wording.hints(roles, table), used)


def _profile(found: ConfirmedProfile) -> str:
    if found.kind == "misses":
        figures = f"{found.missed.count:,} of {counted(found.missed.total, 'event')} missed"
    else:
        figures = f"{percent(found.error.share)} wrong, {percent(found.implied)} implied"
    return f"  - {found.rule}\n      {percent(found.share)} of rows; held out: {figures}"
