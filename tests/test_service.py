"""The decision service, as a real process on a real database."""

import base64
import json
import resource
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

import signoff
from benchmarks.servers import Service, wait_for
from benchmarks.service import all_logged_once, kills
from signoff.gate.decided import ADDED
from signoff.studies.demo import simulated_cohort

NEW = simulated_cohort(600, seed=5)
ROWS = NEW.drop("died").to_dicts()


@pytest.fixture
def serve(gate_file, tmp_path):
    started = []

    def start(db=tmp_path / "log.db", *words, gate=gate_file):
        log = signoff.open_log(db)
        started.append(service := Service(gate, db, *words, key=log.new_key("admin")))
        service.log = log
        return service

    yield start
    for service in started:
        service.kill()
        service.log.close()


@pytest.fixture(scope="module")
def shared(gate_file, tmp_path_factory):
    with signoff.open_log(db := tmp_path_factory.mktemp("shared") / "log.db") as log:
        service = Service(gate_file, db, key=log.new_key("admin"))
        service.log = log
        yield service
        service.kill()


def said(decisions):
    return [{name: each[name] for name in ADDED} for each in decisions]


def test_answers_are_those_of_decide_alone_together_and_in_any_spelling(shared, learned):
    expected = learned.gate.decide(NEW).select(ADDED).to_dicts()
    assert said(shared.decide(ROWS)) == expected
    loud = [
        {name.upper(): None if cell is None else str(cell) for name, cell in row.items()}
        for row in ROWS
    ]
    with ThreadPoolExecutor(16) as pool:
        assert said(each for [each] in pool.map(lambda row: shared.decide([row]), loud)) == expected


def test_a_retry_gets_the_same_answer_and_no_entry(db, serve):
    service = serve(db)
    with ThreadPoolExecutor(8) as pool:
        first, *others = pool.map(lambda _: service.decide(ROWS[:3], Idempotency_Key="k"), range(8))
    entries = service.log.verify().entries
    assert others == [first] * 7
    assert service.call("/v1/decisions", {"rows": ROWS[:2]}, Idempotency_Key="k")[0] == 409
    assert service.decide(ROWS[:3], Idempotency_Key="k") == first
    assert service.log.verify().entries == entries == 5
    assert service.decide(ROWS[:3], key=service.log.new_key("decide"), Idempotency_Key="k") != first


def test_everything_but_health_needs_a_key_of_the_right_role(shared, command):
    paths = shared.call("/openapi.json")[1]["paths"]
    routes = [
        (method.upper(), path) for path in paths for method in paths[path] if path != "/health"
    ]
    routes += [
        ("GET", p)
        for p in ("/", "/queue", "/docs", "/metrics", "/openapi.json", "/v1/queue?limit=x")
    ]
    for method, path in [*routes, ("POST", "/"), ("POST", "/queue")]:
        for wrong in ("", "Bearer so_guess"):
            assert shared.call(path, method=method, Authorization=wrong)[0] == 401, path
    assert shared.call("/health", Authorization="") == (200, {"status": "ok"})
    db = shared.log.store.database.name
    key = command("key", "new", "--db", db, "--role", "decide", "--name", "ehr").stdout.strip()
    reviewer = shared.log.new_key("review")
    assert shared.decide(ROWS[:1], key=key)
    assert [shared.call(path, key=key)[0] for path in ("/v1/queue", "/")] == [403, 403]
    assert shared.call("/v1/decisions", {"rows": ROWS[:1]}, key=reviewer)[0] == 403
    assert shared.call("/v1/resume", {"why": "Why not."}, key=reviewer)[0] == 403
    assert command("key", "revoke", "ehr", "--db", db).returncode == 0
    assert shared.call("/v1/decisions", {"rows": ROWS[:1]}, key=key)[0] == 401
    assert key not in str(shared.log.store.select("SELECT * FROM entries"))


def test_bad_requests_are_named_and_no_value_leaks(shared):
    secret, before = {**ROWS[0], "ward": "SECRET"}, shared.log.verify().entries
    for body, status, text in [
        (b'{"rows": [SECRET', 422, "Invalid JSON"),
        ({"rows": [{"ward": "SECRET"}]}, 422, "no column 'risk'"),
        ({"rows": [secret, {"ward": "SECRET"}]}, 422, "no column 'risk'"),
        ({"rows": [secret | {"age": ["SECRET"]}]}, 422, "rows.0.age"),
        ({"rows": [secret | {"risk": 35}] * 20}, 422, "percentages"),
        ({"rows": [{}] * 10_001}, 413, "10,000 rows"),
    ]:
        found, answer = shared.call("/v1/decisions", body)
        assert (found, answer["decision"]) == (status, "review")
        assert text in answer["detail"]
        assert "SECRET" not in answer["detail"]
    with socket.create_connection(("127.0.0.1", shared.port), 10) as raw:  # no body is ever sent
        head = f"Host: x\r\nAuthorization: Bearer {shared.key}\r\nContent-Length: 5000001"
        raw.sendall(f"POST /v1/decisions HTTP/1.1\r\n{head}\r\n\r\n".encode())
        assert raw.recv(100).startswith(b"HTTP/1.1 413")
    assert shared.log.verify().entries == before
    assert shared.decide([secret])[0]["reason"] == "'ward' has an unknown value"
    metrics = shared.call("/metrics")[1]
    assert 'signoff_decisions_total{decision="review"}' in metrics
    assert "SECRET" not in metrics + shared.logged()


def test_outcomes_raise_an_alarm_that_survives_a_restart(serve):
    service = serve()
    service.decide([ROWS[0] | {"token": 2**200}])
    outcomes = [{"id": each["id"], "outcome": True} for each in service.decide(ROWS)]
    assert (
        service.call("/v1/outcomes", {"outcomes": [{"id": "2-" + "0" * 16, "outcome": 1}]})[0]
        == 404
    )
    assert service.call("/v1/outcomes", {"outcomes": outcomes})[1]["new"] == 600
    wait_for(lambda: service.call("/v1/gate")[1]["mode"] == "suspended")
    service.kill()
    service.start()
    assert {each["decision"] for each in service.decide(ROWS)} == {"review"}
    assert "signoff_suspended 1" in service.call("/metrics")[1]
    assert service.call("/v1/resume", {"why": "A test.", "who": "Ann"})[1]["mode"] == "live"
    assert service.call("/v1/monitor")[1]["notices"][-1]["who"] == "Ann (admin-1)"
    assert "accept" in {each["decision"] for each in service.decide(ROWS)}


def test_nothing_is_automatic_while_the_monitor_fails(serve):
    service = serve()
    with service.log.store.writing() as log:
        log.add("decision", "a test", log.state.gate, "damaged", "{}")
    wait_for(lambda: service.call("/health")[0] == 503)
    assert service.call("/v1/decisions", {"rows": ROWS[:1]})[0] == 503


def test_two_servers_share_a_log_and_a_new_gate_takes_over_in_both(
    db, serve, learned, certify, cohort
):
    gates = [learned.gate, certify(cohort, confidence="model").gate]
    services, done = [serve(db), serve(db)], []

    def ask(at):
        if at == 200:
            sent = {"gate": json.loads(gates[1].to_json()), "why": "A new certificate."}
            done.append(services[0].call("/v1/gate", sent, method="PUT")[0])
        late = bool(done)
        return late, services[at % 2].decide([ROWS[at]])[0]

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(ask, range(600)))
    expected = {gate.checksum: gate.decide(NEW).select(ADDED).to_dicts() for gate in gates}
    assert {each["gate"] for _, each in answers} == expected.keys()
    assert {each["gate"] for late, each in answers if late} == {gates[1].checksum}
    assert all(said([each]) == [expected[each["gate"]][at]] for at, (_, each) in enumerate(answers))
    assert services[0].log.verify().intact
    services[1].kill()
    services[1].start()  # with the old gate's file
    assert services[1].decide(ROWS[:1])[0]["gate"] == gates[1].checksum


def test_a_stays_scores_come_in_one_request(serve, request):
    formats = request.path.with_name("formats")
    gate, scores = (
        signoff.load_gate(formats / "gate-1-stays.json"),
        pl.read_csv(formats / "gate-1-stays-scores.csv"),
    )
    service = serve(gate=formats / "gate-1-stays.json")
    expected, stay = gate.decide(scores), gate.rule.intake.stays.encounter
    assert said(service.decide(scores.to_dicts())) == expected.select(ADDED).to_dicts()
    [one] = service.decide(scores.filter(pl.col(stay) == expected[stay][1]).to_dicts())
    assert (one["stay"], said([one])) == (expected[stay][1], expected[1].select(ADDED).to_dicts())


def test_kill_9_under_load_loses_and_repeats_nothing(db, gate_file, tmp_path):
    answers, logged, verified = kills(gate_file, db, 4, tmp_path)
    assert len(answers) > 100
    assert all_logged_once(answers, logged)
    assert verified.intact


def outage(service, fail, mend, tmp_path):
    answered = service.decide(ROWS[:5])
    fail()
    for row in ROWS:
        status, answer = service.call("/v1/decisions", {"rows": [row] * 5})
        if status != 200:
            break
        answered += answer["decisions"]
    assert (status, answer["decision"], service.call("/health")[0]) == (503, "review", 503)
    assert service.call("/metrics")[0] == 200
    mend()
    answered += service.decide(ROWS[:5])
    service.log.export(tmp_path / "e.csv")
    assert pl.read_csv(tmp_path / "e.csv")["id"].to_list() == [each["id"] for each in answered]
    assert service.log.verify().intact
    assert "SIM0" not in service.logged()


def test_a_full_disk_gives_no_answer_and_then_heals(serve, tmp_path):
    service = serve()
    outage(
        service,
        lambda: service.limit_files(400_000),
        lambda: service.limit_files(resource.RLIM_INFINITY),
        tmp_path,
    )


def test_so_does_a_database_that_is_down(serve, postgres, tmp_path):
    outage(serve(postgres.database()), postgres.crash, postgres.start, tmp_path)


def test_a_clinician_works_the_queue_and_suspends_the_gate(serve, browser, check_page):
    service = serve()
    rows = [row | {"patient_id": f"<script>P{at}</script>"} for at, row in enumerate(ROWS[:12])]
    waiting = [
        (at, each) for at, each in enumerate(service.decide(rows)) if each["decision"] == "review"
    ]
    key = service.log.new_key("review", name="Dr Example")
    context = browser.new_context(
        http_credentials={"username": "any", "password": key},
        viewport={"width": 375, "height": 700},
    )
    page, asked = context.new_page(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(service.url)
    page.get_by_role("link", name="Review queue").click()
    check_page(page, "queue")
    page.get_by_role("link", name="Skip").click()
    for at, _ in waiting[1:]:
        page.get_by_text(f"<script>P{at}</script>").wait_for()
        page.get_by_label("yes").check()
        page.get_by_role("button").click()
    page.get_by_text("No later case waits").wait_for()
    assert [each.id for each in service.log.queue()] == [waiting[0][1]["id"]]
    page.goto(service.url)
    page.get_by_label("Why").fill("Odd answers.")
    page.get_by_role("button", name="Suspend").click()
    page.get_by_text("by Dr Example: Odd answers.").wait_for()
    check_page(page, "dashboard")
    wait_for(lambda: f"answered {len(waiting) - 1} cases" in service.call("/")[1])
    page.goto(f"{service.url}/docs")
    assert "POST /v1/decisions" in page.inner_text("main")
    check_page(page, "API")
    assert all(url.startswith(service.url) for url in asked)
    context.close()
    basic = "Basic " + base64.b64encode(f":{service.key}".encode()).decode()
    assert service.call("/", b"resume=1&why=Another+site", Authorization=basic)[0] == 403
    assert service.call("/v1/resume", {"why": "Another site."}, Authorization=basic)[0] == 401


def test_schemathesis_finds_no_server_error(serve, tmp_path):
    service = serve()
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    words = ["run", f"{service.url}/openapi.json", "-H", f"Authorization: Bearer {service.key}"]
    words += [
        "--checks",
        checks,
        "--max-examples",
        "25",
        "--seed",
        "0",
        "--phases",
        "coverage,fuzzing",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "schemathesis.cli", *words],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    assert "Tested: 12" in done.stdout
    assert "ERROR" not in service.logged()
