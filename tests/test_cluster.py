"""Parquet in parts: on one machine, and on real Dask workers."""

import json
from contextlib import ExitStack

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import signoff
from benchmarks.servers import Dask, Service
from signoff.studies.demo import simulated_cohort


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    rows = simulated_cohort(120_000, seed=1).with_columns(day=pl.int_range(pl.len()) % 8)
    for (ward, day), part in rows.group_by("ward", "day"):
        (folder / f"ward={ward}").mkdir(exist_ok=True)
        part.drop("ward").write_parquet(folder / f"ward={ward}/{day}.parquet")
    (folder / "_SUCCESS").touch()
    return folder


def test_a_folder_is_one_table(learned, table, tmp_path):
    expected = learned.gate.decide(pl.read_parquet(table / "*/*.parquet", hive_partitioning=True))
    assert learned.gate.decide(table).equals(expected)
    signoff.decide_file(learned.gate, table, tmp_path / "out")
    assert pl.read_parquet(tmp_path / "out").equals(expected)


def test_a_cluster_gives_the_same_even_when_a_worker_is_killed(
    learned, gate_file, table, command, tmp_path
):
    cluster, expected = Dask(2), learned.gate.decide(table)
    try:
        done = command(
            "decide",
            gate_file,
            table,
            "--cluster",
            cluster.address,
            "--out",
            "one.parquet",
            "--json",
        )
        assert (
            json.loads(done.stdout)["decisions"]["review"]
            == (expected["decision"] == "review").sum()
        )
        assert pl.read_parquet(tmp_path / "one.parquet").equals(expected)

        def kill(_, done):
            if done > 0.1:
                cluster.workers[0].kill()

        tally = signoff.decide_file(
            learned.gate, table, tmp_path / "out", cluster=cluster.address, progress=kill
        )
    finally:
        cluster.close()
    assert tally.rows == len(expected)
    assert pl.read_parquet(tmp_path / "out").equals(expected)
    assert not list(tmp_path.rglob(".*"))


def test_a_batch_the_service_and_a_cluster_agree_on_any_rows(learned, gate_file, tmp_path):
    with signoff.open_log(tmp_path / "log.db") as log:
        key = log.new_key("decide")
    usual = simulated_cohort(30, seed=2).drop("patient_id").cast(pl.String).to_dicts()
    odd = st.sampled_from([None, "NA", "pending", "-1", "0", "1e9", "0.5", "12%", " YES ", "é"])
    edits = st.dictionaries(st.sampled_from(learned.gate.columns), odd, max_size=2)

    @settings(max_examples=12)
    @given(st.lists(edits, min_size=30, max_size=30), st.integers(1, 29))
    def agree(edits, cut):
        rows = pl.DataFrame([row | edit for row, edit in zip(usual, edits, strict=True)])
        rows, names = rows.cast(pl.String), ["decision", "prediction", "confidence", "reason"]
        for at, part in enumerate((rows[:cut], rows[cut:])):
            part.write_parquet(tmp_path / "in" / f"{at}.parquet", mkdir=True)
        out, expected = tmp_path / "out.parquet", learned.gate.decide(rows)[names].to_dicts()
        signoff.decide_file(
            learned.gate, tmp_path / "in", out, cluster=dask.address, overwrite=True
        )
        assert pl.read_parquet(out)[names].to_dicts() == expected
        assert [{n: each[n] for n in names} for each in service.decide(rows.to_dicts())] == expected

    with ExitStack() as running:
        running.callback((dask := Dask(1)).close)
        running.callback((service := Service(gate_file, tmp_path / "log.db", key=key)).kill)
        agree()


def test_what_cannot_be_done_in_parts_is_named_and_nothing_is_lost(learned, tmp_path):
    rows, folder, out = simulated_cohort(50), tmp_path / "in", tmp_path / "out"
    folder.mkdir()
    out.mkdir()
    rows.write_parquet(folder / "a.parquet")
    (out / "notes.txt").touch()
    for target, message in ((out, "did not write"), (folder, "overlaps"), (tmp_path, "overlaps")):
        with pytest.raises(signoff.InputError, match=message):
            signoff.decide_file(learned.gate, folder, target, overwrite=True)
    for other, message in (
        (rows.drop("age"), "differ in 'age'"),
        (pl.concat([rows] * 2).with_columns(risk=40.0), "percentages"),
    ):
        other.write_parquet(folder / "b.parquet")
        with pytest.raises(signoff.InputError, match=message):
            signoff.decide_file(learned.gate, folder, tmp_path / "new")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["in", "out"]
