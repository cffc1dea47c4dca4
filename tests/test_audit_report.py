"""The pages of an audit and of a validation, in a real browser."""

import polars as pl
import pytest

import signoff
from signoff.gate.validation import Validated
from signoff.reliability.findings import Findings
from signoff.report.page import render_audit, render_validation
from signoff.studies.demo import simulated_cohort


@pytest.fixture(scope="module")
def validated(certify, cohort):
    gate = certify(cohort, confidence="model", max_missed=1).gate
    return signoff.validate(gate, simulated_cohort(9000, seed=1), by="immunosuppressed")


def test_the_keyboard_moves_the_marker_the_metrics_and_the_tree_together(show, audited):
    page, results = show(audited), audited.results
    chart = page.locator(".small-charts figure").first
    page.focus("#rate")
    for keys, at in ((["End"], 99), (["ArrowLeft"] * 3, 96), (["Home", "PageUp", "PageUp"], 20)):
        for key in keys:
            page.keyboard.press(key)
        assert page.input_value("#rate") == str(at + 1)
        assert f"{results.curves.kept[at]:,} rows kept" in page.inner_text("#kept")
        accuracy = results.curves.metrics["accuracy"].value[at]
        assert chart.locator("output").inner_text().startswith(f"{accuracy:.3f} (")
        marker, plot = (
            chart.locator(each).evaluate("e => e.getBBox().x + e.getCTM().e / e.getCTM().a")
            for each in (".marker", ".grid >> nth=0")
        )
        width = float(chart.locator(".marker").get_attribute("data-width"))
        assert (marker - plot) / width == pytest.approx(results.curves.reached[at], abs=0.005)
        for row, node in zip(page.locator(".tree tbody tr").all(), results.tree, strict=True):
            assert row.locator("td").first.inner_text() == f"{node.kept[at]:,}"
            assert (row.get_attribute("class") == "lost") == (node.kept[at] == 0)
    colours = [
        page.locator(f".tree tbody {row} .step").first.evaluate("e => getComputedStyle(e).color")
        for row in ("tr.lost", "tr:not(.lost)")
    ]
    assert colours[0] != colours[1]


def test_print_has_the_figures_and_no_slider(show, audited):
    page = show(audited)
    assert page.is_visible("#rate")
    page.emulate_media(media="print")
    assert not page.is_visible("#rate")
    assert page.inner_text("#kept").startswith("90%")


def test_with_no_script_the_page_shows_the_same(browser, show, audited):
    page, still = show(audited), browser.new_context(java_script_enabled=False).new_page()
    still.goto(page.url)
    assert still.inner_text("main").split() == page.inner_text("main").split()


def test_the_forest_plot_puts_a_violation_past_the_budget(show, validated):
    page = show(validated)
    assert "Violated in immunosuppressed yes" in page.inner_text(".verdict")
    budget = page.locator(".forest .budget").first.evaluate("e => e.getBBox().x")
    assert page.locator(".forest path.violated").evaluate("e => e.getBBox().x") > budget
    assert float(page.locator(".forest circle.main").last.get_attribute("cx")) < budget


def test_users_text_stays_text(show, audit, certify, cohort):
    text = '</script><img src=x><b id="in">{{ 7 * 7 }}'
    table = cohort.with_columns(pl.col("immunosuppressed").replace({"yes": text})).rename(
        {"immunosuppressed": text}
    )
    gate = certify(table, confidence="model", max_missed=1).gate
    for result in (audit(table, by=text, trees=5), signoff.validate(gate, table, by=text)):
        page = show(result)
        assert f"{text} is {text}" in page.inner_text("main")
        assert page.locator("img, #in").count() == 0


def test_pages_are_drawn_from_results_json_alone(audited, validated):
    assert render_audit(Findings.model_validate_json(audited.to_json())) == audited.to_html()
    again = Validated.model_validate_json(validated.to_json())
    assert render_validation(again) == validated.to_html()


def test_the_deepest_tree_and_many_groups_stay_under_3_mb(audit):
    table = simulated_cohort(60_000).with_columns(site=pl.int_range(60_000) % 700)
    found = audit(table, depth=6, trees=10, by="site", ignore="site", patient="none")
    assert len(found.results.tree) > 100
    assert len(found.to_html().encode()) < 3_000_000
