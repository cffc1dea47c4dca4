"""The explanation page and the trust report, in a real browser."""

import polars as pl
import pytest

import signoff
from signoff.explanations.explaining import Explained
from signoff.explanations.scoring import Trust
from signoff.report.page import render_explanations, render_trust
from signoff.studies.demo import simulated_cohort

LABEL = '<img src=x><b id="in">{{ 7 * 7 }}'


@pytest.fixture(scope="module")
def results():
    table = simulated_cohort(600)
    options = {"dictionary": {"heart_rate": {"label": LABEL}}, "samples": 200, "show": "2,9"}
    explained = signoff.explain(table, probability="risk", ignore="died", **options)
    altered = table.with_columns(pl.col("age") + (pl.int_range(600) == 8))
    return explained, signoff.trust(altered, explanations=explained, outcome="died", kappa=0.9)


def test_the_page_compares_three_methods_on_the_chosen_patients(show, results):
    page = show(results[0])
    assert "holds patient data" in page.inner_text(".verdict")
    assert [text.split(":")[0] for text in page.locator(".case h2").all_inner_texts()] == [
        "Row 2",
        "Row 9",
    ]
    assert page.locator(".trio").first.locator("h3").all_inner_texts() == [
        "SHAP",
        "LIME",
        "Counterfactual",
    ]


def test_the_trust_report_has_the_papers_analyses(show, results):
    text = show(results[1]).inner_text("main")
    assert "not validated against clinicians" in text
    for part in ("Margins", "the ceiling", "231 sets", "Multiplicative", "Without S", "beyond C"):
        assert part in text
    assert sum(each.count for each in results[1].results.illustrations) == 600
    assert text.count("and the model was") == 4


@pytest.mark.parametrize("which", [0, 1])
def test_it_keeps_text_as_text(show, results, which):
    page = show(results[which])
    assert LABEL in page.inner_text("main")
    assert page.locator("img, #in").count() == 0


def test_pages_are_drawn_from_results_json_alone(results):
    for result, kind, render in zip(
        results, (Explained, Trust), (render_explanations, render_trust), strict=True
    ):
        assert render(kind.model_validate_json(result.to_json())) == result.to_html()
