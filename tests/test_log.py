"""The log: its chain, its state, and batch runs under it."""

import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import signoff
from signoff.gate.decided import ADDED
from signoff.gate.requests import Decider
from signoff.live.chain import Entry
from signoff.studies.demo import simulated_cohort

NEW = simulated_cohort(300, seed=5)


@pytest.fixture
def log(db):
    with signoff.open_log(db) as opened:
        yield opened


def tamper(log, *statements):
    unguard = ["DROP TRIGGER IF EXISTS no_update", "DROP TRIGGER IF EXISTS no_delete"]
    with log.store.database.transaction(writing=True) as session:
        for each in (
            ["DROP TRIGGER IF EXISTS no_change ON entries"] if session.postgres else unguard
        ):
            session.run(each)
        for each in statements:
            session.run(each)


def exported(log, tmp_path, **options):
    log.export(tmp_path / "e.parquet", overwrite=True, **options)
    return pl.read_parquet(tmp_path / "e.parquet")


def test_a_batch_is_decided_as_ever_and_comes_back_in_the_export(log, learned, tmp_path, as_frame):
    decided = log.decide(learned.gate, as_frame(NEW.with_row_index("id")), who="Ann")
    decided = decided if isinstance(decided, pl.DataFrame) else pl.from_pandas(decided)
    assert decided.select(ADDED).equals(learned.gate.decide(NEW).select(ADDED))
    found = exported(log, tmp_path)
    assert found.select("id", *ADDED).equals(decided.select("id", *ADDED))
    assert found["patient_id"].equals(NEW["patient_id"])
    assert found["input_id"].cast(int).to_list() == list(range(300))
    assert {*found.select("gate", "by").rows()} == {(learned.gate.checksum, "Ann")}
    assert learned.gate.decide(found.select(NEW.columns)).select(ADDED).equals(found.select(ADDED))


@pytest.mark.parametrize(
    ("statements", "problem"),
    [
        (["UPDATE entries SET body = replace(body, 'review', 'accept') WHERE seq >= 9"], "edited"),
        (["UPDATE entries SET data = '{}' WHERE seq = 301"], "Entry 301 was edited"),
        (["DELETE FROM entries WHERE seq = 9"], "Entry 9 was removed"),
        (["DELETE FROM entries WHERE seq = 1"], "Entry 1 was removed"),
        (
            [
                f"UPDATE entries SET seq = {a} WHERE seq = {b}"
                for a, b in ((0, 9), (9, 10), (10, 0))
            ],
            "Entry 9",
        ),
    ],
)
def test_verify_finds_an_edit_a_removal_and_a_swap(log, learned, statements, problem):
    log.decide(learned.gate, NEW)
    assert log.verify().intact
    with pytest.raises(signoff.InputError, match="append-only"):
        log.store.select(statements[0])
    tamper(log, *statements)
    assert problem in log.verify().problem


def test_every_field_is_under_the_hash(learned, tmp_path):
    with signoff.open_log(tmp_path / "log.db") as log:
        log.decide(learned.gate, NEW[:3])
        for field in Entry._fields[1:]:
            [[before]] = log.store.select(f"SELECT {field} FROM entries WHERE seq = 3")
            tamper(log, f"UPDATE entries SET {field} = 7 WHERE seq = 3")
            assert log.verify().entries == 2
            log.store.select(f"UPDATE entries SET {field} = ? WHERE seq = 3", before)


def test_a_kept_head_shows_a_cut_tail_and_a_rewrite(log, db, learned, command):
    ids = log.decide(learned.gate, NEW)["id"]
    head = json.loads(command("log", "verify", "--db", db, "--json").stdout)["head"]
    log.suspend(why="A test.")
    assert log.verify(head).intact
    tamper(log, "DELETE FROM entries WHERE seq > 290", "DELETE FROM waiting WHERE seq > 290")
    assert log.verify().intact
    done = command("log", "verify", "--db", db, "--head", head)
    assert (done.returncode, "cut off" in done.stdout) == (3, True)
    log.decide(learned.gate, NEW)
    assert "rewritten" in log.verify(ids[-1]).problem
    with pytest.raises(signoff.InputError, match="No decision has the id"):
        log.add_outcomes({ids[-1]: 1})  # its number is now another patient's


def test_shadow_and_suspension_only_turn_decisions_into_review(log, db, learned, tmp_path):
    own = learned.gate.decide(NEW)
    log.shadow(why="A trial.")
    assert set(log.decide(learned.gate, NEW)["decision"]) == {"review"}
    assert exported(log, tmp_path)["gate_decision"].to_list() == own["decision"].to_list()
    log.suspend(why="A doubt.", who="Bo")
    log.go_live(why="The trial is over.")
    with signoff.open_log(db) as again:
        held = again.decide(learned.gate, NEW)
        assert (again.status().suspension.who, again.status().suspension.why) == ("Bo", "A doubt.")
    assert (held["reason"] == "the gate is suspended").equals(
        own["decision"] != "review", check_names=False
    )
    log.resume(why="Cleared.")
    assert log.decide(learned.gate, NEW)["decision"].equals(own["decision"])


def test_the_command_line_obeys_a_suspension_and_keeps_no_password(
    db, gate_file, command, tmp_path
):
    NEW.write_csv(tmp_path / "new.csv")
    assert command("gate", "deploy", gate_file, "--db", db, "--why", "Approved.").returncode == 0
    assert "suspended" in command("gate", "suspend", "--db", db, "--why", "A doubt.").stdout
    assert command("decide", gate_file, "new.csv", "--db", db, "--out", "d.csv").returncode == 0
    assert set(pl.read_csv(tmp_path / "d.csv")["decision"]) == {"review"}
    assert "New: 300" in command("log", "outcomes", "d.csv", "--db", db).stdout
    assert "secret" not in (tmp_path / "d.csv.settings.toml").read_text()


def test_another_gate_or_a_refused_table_leaves_no_entry(log, learned, certify, cohort, tmp_path):
    log.deploy(learned.gate, why="Approved.")
    with pytest.raises(signoff.InputError, match="gate deploy"):
        log.decide(certify(cohort, confidence="model").gate, NEW)
    with pytest.raises(signoff.InputError, match="percentages"):
        log.decide(learned.gate, NEW.with_columns(pl.col("risk") * 100))
    (tmp_path / "d.csv").touch()
    with pytest.raises(signoff.InputError, match="already exists"):
        log.decide_file(learned.gate, NEW, tmp_path / "d.csv")
    assert log.verify().entries == 1
    assert exported(log, tmp_path).is_empty()


def test_outcomes_come_late_again_and_corrected(log, learned, tmp_path):
    ids = log.decide(learned.gate, NEW[:4])["id"]
    assert dict(log.add_outcomes({ids[0]: 1, ids[1]: "no"})) == {
        "new": 2,
        "corrected": 0,
        "repeated": 0,
    }
    later = pl.DataFrame({"ID": ids, "Died": ["TRUE", "1", None, "0"]})
    assert dict(log.add_outcomes(later)) == {"new": 1, "corrected": 1, "repeated": 1}
    with pytest.raises(signoff.InputError, match="neither '1' nor '0'"):
        log.add_outcomes({ids[2]: 1, ids[3]: "maybe"})
    assert exported(log, tmp_path)["outcome"].to_list() == ["1", "1", None, "0"]
    assert exported(log, tmp_path, due=True)["id"].to_list() == [ids[2]]
    log.set_monitor(follow_up="1d")
    assert exported(log, tmp_path, due=True).is_empty()


def test_where_1_is_alive_only_the_gates_labels_are_taken(certify, cohort, tmp_path):
    gate = certify(cohort.with_columns(died=2 - (pl.col("died") == 0)), positive=2).gate
    with signoff.open_log(tmp_path / "log.db") as log:
        ids = log.decide(gate, NEW[:2])["id"]
        log.add_outcomes({ids[0]: 1, ids[1]: 2})
        assert exported(log, tmp_path)["outcome"].to_list() == ["1", "2"]
        assert log.add_outcomes(exported(log, tmp_path), outcome="outcome").repeated == 2
        assert signoff.monitor(db=log).results.overall.counts["events"] == 1
        with pytest.raises(signoff.InputError, match="neither '2' nor '1'"):
            log.add_outcomes({ids[0]: True})


def test_the_queue_holds_what_went_to_review_until_it_is_answered(log, learned):
    waiting = log.decide(learned.gate, NEW[:20]).filter(decision="review")["id"].to_list()
    log.add_reviews({waiting[1]: "yes"})
    assert [each.id for each in log.queue()] == [waiting[0], *waiting[2:]]
    assert [each.id for each in log.queue(after=waiting[0], limit=1)] == [waiting[2]]
    log.add_reviews({waiting[1]: None})
    assert [each.id for each in log.queue()] == waiting


def test_a_sample_is_random_and_since_is_a_time(learned, tmp_path):
    with signoff.open_log(tmp_path / "log.db") as log:
        log.decide(learned.gate, simulated_cohort(45_000))
        drawn = exported(log, tmp_path, sample=900)["id"].str.extract(r"\d+", 0).cast(int)
        assert drawn.n_unique() == 900
        assert drawn.mean() == pytest.approx(22_500, abs=1500)
        assert len(exported(log, tmp_path, since="2020-01-01")) == 45_000
        assert exported(log, tmp_path, since="2200-01-01").is_empty()


def test_many_writers_make_one_chain(db, learned):
    def run(_):
        with signoff.open_log(db) as own:
            return [own.decide(learned.gate, NEW[:5])["id"] for _ in range(3)]

    with ThreadPoolExecutor(4) as pool:
        ids = pl.concat([each for found in pool.map(run, range(4)) for each in found])
    with signoff.open_log(db) as log:
        assert (ids.n_unique(), log.verify().entries, log.verify().intact) == (60, 61, True)


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://a:sec%ret@x/y",
        "postgresql://a:sec ret@x/y",
        "host=x password=secret",
        "postgres:/a:secret@x",
        "postgresql://a:p@secret@x/y",
    ],
)
def test_a_bad_address_is_refused_and_not_repeated(address):
    with pytest.raises(signoff.InputError, match="PGPASSWORD") as error:
        signoff.open_log(address)
    assert "ret" not in str(error.value)


def test_a_stay_or_a_patients_row_that_comes_again_counts_once(db, certify, cohort):
    formats = Path(__file__).with_name("formats")
    stays = signoff.load_gate(formats / "gate-1-stays.json"), formats / "gate-1-stays-scores.csv"
    with signoff.open_log(db) as log:
        for gate, table in (stays, (certify(cohort, patient="patient_id").gate, NEW)):
            log.deploy(gate, why="A test.")
            first, again = (log.decide(gate, table)["audit"] for _ in range(2))
            assert (first.any(), again.any()) == (True, False)
        assert log.decide(gate, pl.concat([NEW[:1].with_columns(age=20)] * 2))[
            "audit"
        ].to_list() == [True, False]


def test_what_is_not_a_log_is_named_and_left_alone(tmp_path):
    with pytest.raises(signoff.InputError, match="There is no log"):
        signoff.monitor(db=tmp_path / "typo.db")
    (tmp_path / "notes").write_text("Some notes. " * 100)
    sqlite3.connect(tmp_path / "other").execute("CREATE TABLE theirs (a)").connection.close()
    for name, message in (("notes", "not a database"), ("other", "not a log")):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(signoff.InputError, match=message):
            signoff.open_log(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


def test_a_log_of_format_1_opens_whole_and_a_later_one_is_refused(tmp_path):
    formats = Path(__file__).with_name("formats")
    with signoff.open_log(path := shutil.copy(formats / "log-1.db", tmp_path)) as log:
        assert log.verify((formats / "log-1-head.txt").read_text()).intact
        log.export(tmp_path / "e.csv")
        assert (tmp_path / "e.csv").read_text() == (formats / "log-1.csv").read_text()
        assert (log.status().mode, len(log.list_keys()), len(log.queue())) == ("suspended", 1, 14)
        assert signoff.monitor(db=log).results.overall.counts["decisions"] == 20
        log.store.select("UPDATE log_format SET version = 2")
    with pytest.raises(signoff.InputError, match="Upgrade signoff"):
        signoff.open_log(path)


ODD = st.sampled_from(
    [
        None,
        "",
        "NA",
        " YES ",
        "no",
        True,
        0,
        1,
        1.0,
        "1",
        "0,5",
        "12%",
        "1,234",
        "> 89",
        1e300,
        10**20,
        float("nan"),
        "x",
    ]
)


@pytest.fixture(scope="module")
def decider(certify, cohort):
    coded = cohort.with_columns(sex=(pl.col("sex") == "F").cast(int))
    return Decider(
        certify(coded, confidence="learned", exclude="ward=cardiac", missing=0, negative=0).gate
    )


@given(
    st.lists(
        st.tuples(
            st.integers(0, 299), st.dictionaries(st.sampled_from(NEW.columns[2:]), ODD, max_size=2)
        ),
        min_size=1,
        max_size=8,
    )
)
def test_rows_decided_together_get_what_each_gets_alone_in_a_table(decider, changes):
    rows = [NEW.row(at, named=True) | {"sex": at % 2} | odd for at, odd in changes]
    rows = [row for row in rows if not decider.read([row], None).alone]
    alone = [
        pl.DataFrame({n: [str(c) if c == 10**20 else c] for n, c in row.items()}) for row in rows
    ]
    expected = [decider.gate.decide(each).select(ADDED).row(0, named=True) for each in alone]
    assert not rows or decider.together(rows).records() == expected
