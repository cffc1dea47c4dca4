"""The report, in a real browser."""

import polars as pl
import pytest

from signoff.gate.results import Results
from signoff.report.page import render_report
from signoff.studies.demo import simulated_cohort


def test_the_top_says_what_is_certified_and_what_it_costs(show, learned):
    page = show(learned)
    verdict = page.inner_text(".verdict")
    assert "With 95% confidence" in verdict
    assert "at most 10% of automatic answers are wrong" in verdict
    automatic, reviewed, errors, missed = map(float, page.locator(".tiles b").all_inner_texts())
    work = learned.results.workload
    counts = (work.automatic.count, work.error.count, work.missed.count)
    assert (automatic, errors, missed) == pytest.approx([1000 * n / 2800 for n in counts], abs=0.5)
    assert automatic + reviewed == 1000
    text = page.inner_text("main")
    assert text.index("binds") < text.index("age: 80 and over") < text.index("Risk against")
    assert text.count("not regulatory clearance") == 1
    assert "patient_id" in text


def test_the_gate_is_drawn_on_its_curve_and_under_its_budget(show, learned):
    page = show(learned)
    assert page.locator("svg.chart").count() == 5
    for chart in page.locator("svg.chart").all()[:2]:
        gate = chart.locator("circle.chosen")
        x, y = (float(gate.get_attribute(name)) for name in ("cx", "cy"))
        assert y > chart.locator("path.budget").evaluate("line => line.getBBox().y")
        near = """(line, [x, y]) => Math.min(...Array.from({length: line.getTotalLength()},
            (_, at) => line.getPointAtLength(at)).map(p => Math.hypot(p.x - x, p.y - y)))"""
        assert chart.locator("path.main").evaluate(near, [x, y]) < 3


def test_a_failure_says_what_would_help(show, certify, cohort):
    text = show(certify(cohort, max_error=0.002)).inner_text("main")
    assert "Not certified" in text
    assert "tightest budget" in text
    assert "must confirm them on new rows" in text


def test_users_text_stays_text(show, certify, cohort):
    text = '</title><img src=x><b id="in">{{ 7 * 7 }}'
    table = cohort.with_columns(pl.col("sex").replace({"F": text})).rename(
        {"sex": text, "died": f"{text}!"}
    )
    page = show(certify(table, outcome=f"{text}!", within=text, title=text, max_error=0.2))
    assert page.inner_text("h1") == page.title() == text
    assert page.locator("img, #in").count() == 0


def test_a_notebook_shows_the_report(browser, learned):
    page = browser.new_page()
    page.set_content(learned._repr_html_())
    assert "Certified" in page.frame_locator("iframe").locator(".verdict").inner_text()


def test_the_report_is_drawn_from_results_json_alone(learned):
    assert render_report(Results.model_validate_json(learned.to_json())) == learned.to_html()


def test_its_size_does_not_grow_with_the_rows(certify, learned):
    large = certify(simulated_cohort(200_000), confidence="model").to_html()
    assert len(large) < 1.3 * len(learned.to_html()) < 3_000_000
