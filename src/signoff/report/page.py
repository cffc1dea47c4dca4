"""The HTML reports, each drawn from its results alone."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2

from signoff.base.errors import counted, listed
from signoff.base.records import FEWEST_NAMED
from signoff.explanations.explaining import Explained
from signoff.explanations.scoring import Trust
from signoff.gate.results import Results
from signoff.gate.validation import Part, Validated
from signoff.live.findings import Monitored
from signoff.panel.results import PanelResults
from signoff.reliability.findings import Findings
from signoff.report import (
    audit_charts,
    audit_summary,
    charts,
    explain_summary,
    explanation_charts,
    export_wording,
    monitor_charts,
    monitor_summary,
    numbers,
    panel_charts,
    panel_progress,
    panel_summary,
    ruling_wording,
    study_charts,
    study_summary,
    trust_summary,
    validation_summary,
    wording,
)
from signoff.report.plot import Axis
from signoff.studies.results import StudyResults

# These keep a page small. What they cut is in results.json.
_MOST_GROUPS = 600
_MOST_TESTS = 1000


def render_report(results: Results) -> str:
    """A certification's page."""
    tests = sorted(results.certificate.tests, key=lambda test: test.status)[:_MOST_TESTS]
    return _render(
        "certification.html", results, results.provenance.versions, results.groups, tests=tests
    )


def render_audit(results: Findings) -> str:
    """An audit's page. Its one script only swaps texts that are written here."""
    curves, shown = results.curves, numbers.brief
    views = {
        "reached": curves.reached,
        "kept": [
            f"{numbers.exact(rate)}: {kept:,} rows kept ({numbers.percent(reached)})"
            for rate, kept, reached in zip(curves.rates, curves.kept, curves.reached, strict=True)
        ],
        "metrics": [
            [numbers.banded(*each) for each in zip(c.value, c.low, c.high, strict=True)]
            for c in curves.metrics.values()
        ],
        "tree": [
            {
                "lost": [
                    node.lost_at is not None and rate <= node.lost_at for rate in curves.rates
                ].count(True),
                "cells": [
                    " ".join([numbers.whole(kept), *map(shown, values)])
                    for kept, *values in zip(node.kept, *node.metrics.values(), strict=True)
                ],
            }
            for node in results.tree
        ],
    }
    script = files("signoff.report").joinpath("templates", "slider.js").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return _render(
        "audit.html",
        results,
        results.versions,
        results.groups,
        views=views,
        at=curves.rates.index(results.rate),
        script=script,
        digest=digest,
    )


def render_validation(results: Validated) -> str:
    """A validation's page. Where there are too many groups, those with a violation come first."""
    parts: Sequence[Part] = results.parts[1:]
    if len(parts) > _MOST_GROUPS:
        parts = sorted(parts, key=lambda p: all(c.verdict != "violated" for c in p.checks.values()))
    axes = {
        name: Axis.reaching(
            "",
            1.1
            * max(
                2 * getattr(results.certificate, name),
                *(p.checks[name].rate.share or 0 for p in results.parts),
            ),
        )
        for name in results.parts[0].checks
    }
    return _render("validation.html", results, results.versions, parts, axes=axes)


def render_explanations(results: Explained) -> str:
    """The page that compares the three methods."""
    return _render("explanations.html", results, results.versions, ())


def render_trust(results: Trust) -> str:
    """A trust run's page."""
    return _render("trust.html", results, results.versions, ())


def render_panel(results: PanelResults) -> str:
    """A panel's page."""
    items = sorted(results.items, key=lambda item: (item.ee is not None, item.ee or 0))
    return _render("panel.html", results, results.versions, (), items=items[:_MOST_GROUPS])


def render_monitor(results: Monitored) -> str:
    """The dashboard, as a page to keep."""
    return _render("monitor.html", results, results.versions, ())


def render_study(results: StudyResults) -> str:
    """A paper's findings, tables and figures."""
    return _render("study.html", results, results.versions, ())


def _render(
    template: str, results: object, versions: object, groups: Sequence[Any], **more: object
) -> str:
    by_column: dict[str, list[Any]] = {}
    for group in groups[:_MOST_GROUPS]:
        by_column.setdefault(group.column, []).append(group)
    cut = max(len(groups) - _MOST_GROUPS, 0)
    page = environment().get_template(template)
    return page.render(
        results=results, versions=versions, by_column=by_column, groups_cut=cut, **more
    )


@cache
def environment() -> jinja2.Environment:
    """The templates, with the formats and sentences that they use."""
    made = jinja2.Environment(
        loader=jinja2.PackageLoader("signoff.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    formats = (
        "clock",
        "exact",
        "percent",
        "interval",
        "per_thousand",
        "whole",
        "per_hundred",
        "tenths",
        "decimal",
        "span",
        "relative",
    )
    made.filters |= {name: getattr(numbers, name) for name in formats}
    made.filters |= {"counted": counted, "listed": listed, "quantity": panel_summary.name_of}
    made.globals |= {"wording": wording, "charts": charts, "FEWEST_NAMED": FEWEST_NAMED}
    made.globals |= {
        "explained": explain_summary,
        "explanation_charts": explanation_charts,
        "trust": trust_summary,
        "export": export_wording,
        "audit": audit_summary,
        "audit_charts": audit_charts,
        "watching": monitor_summary,
        "monitor_charts": monitor_charts,
        "study": study_summary,
        "study_charts": study_charts,
        "panel": panel_summary,
        "panel_charts": panel_charts,
        "progress": panel_progress,
        "policy": ruling_wording,
        "validation": validation_summary,
    }
    return made
