"""A study through its server, in a real browser."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

import numpy as np
import polars as pl
import pytest

import signoff
from signoff.studies.panels import device_alerts, simulate_experts, simulated_answers

SCRIPT = "<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"
WORLD = device_alerts(300)


class Server:
    def __init__(self, panel):
        self.panel, self.port = panel, 0
        self.start()

    def start(self):
        words = ["-m", "signoff", "panel", "serve", self.panel, "--port", str(self.port)]
        self.process = subprocess.Popen([sys.executable, *words], stdout=subprocess.PIPE, text=True)
        self.url, self.port = re.search(
            r"http://127.0.0.1:(\d+)", self.process.stdout.readline()
        ).group(0, 1)

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def steps(self, expert):
        with self.panel.study.transaction() as study:
            return study.steps(expert)


def serving(tmp_path, **options):
    table = WORLD.table.with_columns(
        note=SCRIPT + " NOTE" + pl.col("alert_id"),
        rule=SCRIPT + " WHY" + pl.col("alert_id"),
        verdict=pl.col("verdict").replace("malicious", "suspicious"),
    )
    panel = signoff.new_panel(
        table,
        out=tmp_path / "study.sqlite",
        experts={"Ann": "security", "Bo": "security", "Cy<b>": "engineering"},
        answer="verdict",
        outcome="confirmed",
        text="rule",
        features=["device", "failed_logins", "note"],
        simulated=True,
        **{"cases": 4, "retest": 1, "calibration": 1} | options,
    )
    return Server(panel)


@pytest.fixture
def server(tmp_path):
    yield (running := serving(tmp_path))
    running.kill()


def fetch(url, **form):
    try:
        with urlopen(url, urlencode(form).encode() or None, timeout=30) as response:
            return response.status, response.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()


def by_keyboard(page, sent):
    """Tab to each field in turn, and type or choose."""
    while name := (page.keyboard.press("Tab") or page.evaluate("document.activeElement.name")):
        if name.startswith(("pre_", "post_")):
            page.keyboard.type(sent[name])
            continue
        values = page.locator(f"[name={name}]").evaluate_all("all => all.map(each => each.value)")
        for key in ["Space", *["ArrowRight"] * values.index(sent[name])]:
            page.keyboard.press(key)
    page.keyboard.press("Enter")


def by_touch(page, sent):
    names = page.locator("input:not([type=hidden])").evaluate_all("all => all.map(e => e.name)")
    for name in dict.fromkeys(names):
        if name.startswith(("pre_", "post_")):
            page.fill(f"[name={name}]", sent[name])
        else:
            page.dispatch_event(f"[name={name}][value='{sent[name]}']", "click")
    page.get_by_role("button").tap()


def test_three_experts_through_a_whole_study_with_the_server_killed(browser, check_page, server):
    study, rng, given = server.panel.study, np.random.default_rng(0), {}
    phone = browser.new_context(viewport={"width": 360, "height": 700}, has_touch=True)
    pages = {name: phone.new_page() for name in server.panel.links()}
    requests = []
    phone.on("request", lambda request: requests.append(request.url))
    responses = {
        name: pages[name].goto(url) for name, url in server.panel.links(server.url).items()
    }

    def take_step(name):
        page, raw = pages[name], responses[name].text()
        step = next(each for each in server.steps(name) if each.response is None)
        case = study.cases.get(step.case)
        assert page.input_value("[name=step]") == step.key
        assert page.title() != "ran"
        assert page.locator("script, img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert "confirmed" not in raw
        assert not any(other[:2] + "." in raw for other in pages if other != name)
        assert set(re.findall(r"SIM(\d+)", raw)) == ({f"{case.row:05}"} if case else set())
        assert ("WHY" in raw) == (step.kind in ("after", "rationale", "reaccept"))
        assert ("The AI answers" in raw) == (
            step.kind in ("before", "after", "rationale", "reaccept")
        )
        assert case is None or SCRIPT in page.inner_text("main")
        if name != "Ann":  # whose keyboard starts from the top
            check_page(page, step.kind)
        sent = simulated_answers(study, step, WORLD, rng)
        if (step.kind, step.case) == ("answer", "1"):
            sent["answer"] = study.design.options[[*pages].index(name)]  # a tie of three
        with page.expect_navigation() as arrival:
            (by_keyboard if name == "Ann" else by_touch)(page, sent)
        responses[name], given[step.key] = arrival.value, sent

    for turn in range(20):
        for name in pages:
            take_step(name)
        if turn in (6, 12):  # with a step open on every page
            server.kill()
            server.start()
        if turn == 9:
            pages["Bo"].close()
            pages["Bo"] = phone.new_page()
            responses["Bo"] = pages["Bo"].goto(server.panel.links(server.url)["Bo"])
    assert all(page.inner_text("h1") == "Thank you" for page in pages.values())

    coordinator = phone.new_page()
    coordinator.goto(server.panel.coordinator_link(server.url))
    assert "1 tie among them" in coordinator.inner_text("main")
    check_page(coordinator, "progress")
    check_page(pages["Bo"], "thanks")
    coordinator.get_by_role("button", name="Start adjudication round 1").click()
    coordinator.get_by_text("Waiting for").wait_for()
    for name, page in pages.items():
        responses[name] = page.reload()
        while page.inner_text("h1") != "Thank you":
            take_step(name)
    phone.close()

    stored = {step.key: step.response for step in server.steps(None)}
    assert stored.keys() == given.keys()
    for key, response in stored.items():
        assert all(
            given[key][n] == (v if isinstance(v, str) else f"{v:g}") for n, v in response.items()
        )
    assert all(url.startswith(server.url) for url in requests)
    results = signoff.score_panel(server.panel).results
    assert (results.ratings, results.unfinished, results.ties.answers) == (12, 0, 0)
    assert results.median_seconds > 0


def test_no_page_depends_on_an_outcome_or_on_what_is_still_to_come(server):
    """Every byte of a blind step is the same when all that it must not show is changed."""
    link = server.panel.links(server.url)["Ann"]
    fetch(link)
    before = fetch(link, step=server.steps("Ann")[0].key)
    assert "Your own answer" in before[1]
    server.kill()
    with server.panel.study.transaction(writing=True) as study:
        changes = (
            "'$.outcome', 'other', '$.ai_answer', 'other', '$.explanations.rule.text', 'other'"
        )
        study.run(f"UPDATE cases SET contents = json_set(contents, {changes})")
        study.run("""UPDATE steps SET response = '{"answer": "other"}' WHERE expert != 'Ann'""")
    server.start()
    assert fetch(link) == before


def test_steps_lock_in_order_and_a_double_click_is_harmless(server):
    links = server.panel.links(server.url)
    link, (lesson, answer, after, *_) = links["Ann"], server.steps("Ann")
    fetch(link)
    assert fetch(link, step=answer.key, answer="benign")[0] == 422
    assert fetch(links["Bo"], step=lesson.key)[0] == 422
    fetch(link, step=lesson.key)
    assert fetch(link, step=answer.key, answer="unsure")[0] == 422
    with ThreadPoolExecutor(6) as pool:
        clicks = pool.map(lambda _: fetch(link, step=answer.key, answer="benign")[0], range(6))
    assert set(clicks) == {200}
    assert fetch(link, step=answer.key, answer="malicious")[0] == 409
    status, text = fetch(link, step=after.key, post_0="12.5", post_1="500")
    assert status == 422
    assert 'value="12.5"' in text
    assert [s.response for s in server.steps("Ann")[:3]] == [{}, {"answer": "benign"}, None]
    assert fetch(link, step=after.key, more="x" * 70_000)[0] == 413


def test_links_are_private_and_can_be_revoked(server, command):
    link = server.panel.links(server.url)["Ann"]
    assert fetch(link.replace("/e/", "/c/"))[0] == fetch(link[:-1])[0] == 404
    assert fetch(link.replace("/e/", "/c/"), revoke="Bo")[0] == 404
    assert fetch(f"{server.url}/e/%C3%A9")[0] == fetch(f"{server.url}/docs")[0] == 404
    assert command("panel", "revoke", server.panel.study.path, "ann").returncode == 0
    assert fetch(link)[0] == 404
    assert fetch(server.panel.coordinator_link(server.url), renew="Ann")[0] == 200
    assert (fetch(link)[0], fetch(server.panel.links(server.url)["Ann"])[0]) == (404, 200)


def test_a_failed_check_repeats_the_lesson_before_any_case(tmp_path):
    server = serving(tmp_path, calibration=0)
    try:
        link, (lesson, check, *_) = server.panel.links(server.url)["Ann"], server.steps("Ann")
        fetch(link)
        fetch(link, step=lesson.key)
        _, text = fetch(link, step=check.key, **{f"fault_{at}": "Coherent" for at in range(5)})
        assert "Please read this again" in text
        assert "1 failed check" in fetch(server.panel.coordinator_link(server.url))[1]
        simulate_experts(server.panel.study, WORLD, np.random.default_rng(0))
        assert not server.panel.status().unfinished
    finally:
        server.kill()
