"""Parquet in parts: on one machine, and on real Dask workers."""

import json

import polars as pl
import pytest

import signoff
from benchmarks.servers import Dask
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
