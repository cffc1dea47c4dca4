import gc
import os
import shutil
import subprocess
import sys

import polars as pl
import pytest
from hypothesis import HealthCheck, settings

import signoff
from benchmarks.servers import Postgres
from signoff.studies.demo import simulated_cohort

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """The imported libraries stay, so the collector need not walk through them again and again."""
    gc.freeze()
    gc.set_threshold(100_000)


def lacking(what):
    """Skip, unless this is a run in which everything must be tested."""
    (pytest.fail if os.environ.get("SIGNOFF_NO_SKIPS") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("SIGNOFF_DATA"):
        lacking("the open data: set SIGNOFF_DATA to its folder")


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    found = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if not found:
        lacking("Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture(scope="session")
def check_page():
    """Once for each kind of page: axe-core finds nothing, and it fits a phone and a PDF."""
    from axe_playwright_python.sync_playwright import Axe

    seen = set()

    def check(page, kind):
        if kind in seen:
            return
        seen.add(kind)
        usual = page.viewport_size
        page.set_viewport_size({"width": 360, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, kind
        found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
        assert found.violations_count == 0, found.generate_report()
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 680, "height": 800})  # A4, less its margins
        assert page.evaluate("document.documentElement.scrollWidth") <= 680, kind
        page.emulate_media(media="screen")
        page.set_viewport_size(usual)

    return check


@pytest.fixture
def show(browser, check_page, tmp_path):
    """Open a report, and check that it asks for nothing and logs no error."""
    page, noise = browser.new_page(), []
    page.on("request", lambda request: request.url.startswith("file:") or noise.append(request.url))
    page.on("console", lambda message: noise.append(message.text))

    def open_report(result):
        page.goto(result.save(tmp_path, overwrite=True).as_uri())
        check_page(page, (type(result), getattr(result.results, "study", None)))
        return page

    yield open_report
    page.close()
    assert noise == []


@pytest.fixture(scope="session")
def cohort():
    return simulated_cohort(4000)


@pytest.fixture(scope="session")
def certify():
    def run(table, **options):
        usual = {"outcome": "died", "probability": "risk", "max_error": 0.1}
        return signoff.certify(table, **usual | options)

    return run


@pytest.fixture(scope="session")
def learned(cohort, certify):
    result = certify(cohort, confidence="learned")
    assert result.certified
    return result


@pytest.fixture(scope="session")
def audit():
    def run(table, **options):
        return signoff.audit(table, **{"outcome": "died", "probability": "risk"} | options)

    return run


@pytest.fixture(scope="session")
def audited(cohort, audit):
    return audit(cohort, by=["sex", "ward"])


@pytest.fixture(params=["polars", "pandas"])
def as_frame(request):
    return pl.DataFrame.to_pandas if request.param == "pandas" else pl.DataFrame.clone


@pytest.fixture
def command(tmp_path):
    """Run `signoff` as a user would, in an empty folder."""

    def run(*words, **more):
        return subprocess.run(
            [sys.executable, "-m", "signoff", *map(str, words)],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=120,
            **more,
        )

    return run


@pytest.fixture(scope="session")
def postgres():
    if not Postgres.programs:
        lacking("PostgreSQL's initdb")
    yield (server := Postgres())
    server.close()


@pytest.fixture(params=["sqlite", "postgres"])
def db(request, tmp_path):
    """The address of a log that does not exist yet."""
    if request.param == "sqlite":
        return tmp_path / "log.db"
    return request.getfixturevalue("postgres").database()


@pytest.fixture(scope="session")
def gate_file(learned, tmp_path_factory):
    learned.gate.save(path := tmp_path_factory.mktemp("gate") / "gate.json")
    return path
