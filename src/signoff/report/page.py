"""The HTML report of a certification."""

from functools import cache

import jinja2

from signoff.base.errors import counted, listed
from signoff.base.records import FEWEST_NAMED
from signoff.gate.breakdown import Group
from signoff.gate.results import Results
from signoff.report import charts, numbers, wording

# These keep the page small. What they cut is in results.json.
_MOST_GROUPS = 600
_MOST_TESTS = 1000


def render_report(results: Results) -> str:
    """One page that needs no network, from the results alone."""
    by_column: dict[str, list[Group]] = {}
    for group in results.groups[:_MOST_GROUPS]:
        by_column.setdefault(group.column, []).append(group)
    return (
        _environment()
        .get_template("certification.html")
        .render(
            results=results,
            by_column=by_column,
            groups_cut=max(len(results.groups) - _MOST_GROUPS, 0),
            tests=sorted(results.certificate.tests, key=lambda test: test.status)[:_MOST_TESTS],
        )
    )


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("signoff.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    formats = ("exact", "percent", "interval", "per_thousand", "whole", "decimal")
    environment.filters |= {name: getattr(numbers, name) for name in formats}
    environment.filters |= {"counted": counted, "listed": listed}
    environment.globals |= {"wording": wording, "charts": charts, "FEWEST_NAMED": FEWEST_NAMED}
    return environment
