"""From a download to one row a stay. Every value enters by `_events`, which ends at hour 24."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from signoff.base.errors import InputError, listed
from signoff.icu.catalogue import CODED, Variable, variables
from signoff.icu.feeds import STAY_COLUMNS, Database, Feed
from signoff.icu.files import Download
from signoff.tables.source import Progress

DOSES = ("norepinephrine", "epinephrine", "dopamine", "dobutamine")

_LAST_MINUTE = 24 * 60
# Values are decimals, so that a sum is the same in any order.
_EVENTS = """CREATE TABLE events
    (stay_id BIGINT, minute DOUBLE, variable VARCHAR, value DECIMAL(18, 4), feed VARCHAR)"""
_DERIVED = """
-- A part of the coma scale holds for six hours, and is else normal. With a tube the whole is 15.
INSERT INTO events
WITH charted AS (
    SELECT stay_id, minute, min(value) FILTER (variable = 'gcs_eyes') AS eyes,
        min(value) FILTER (variable = 'gcs_motor') AS motor,
        if(bool_or(variable = 'gcs_tube'), 0, min(value) FILTER (variable = 'gcs_verbal')) AS verbal
    FROM events WHERE variable LIKE 'gcs\\_%' ESCAPE '\\' GROUP BY ALL
), carried AS (
    SELECT stay_id, minute, last_value(eyes IGNORE NULLS) OVER w AS eyes,
        last_value(motor IGNORE NULLS) OVER w AS motor,
        last_value(verbal IGNORE NULLS) OVER w AS verbal
    FROM charted WINDOW w AS (PARTITION BY stay_id ORDER BY minute RANGE 360 PRECEDING)
)
SELECT stay_id, minute, 'gcs',
    if(verbal = 0, 15, coalesce(eyes, 4) + coalesce(motor, 6) + coalesce(verbal, 5)), ''
FROM carried;

-- An arterial gas goes with its own FiO2, or else the last of the four hours before.
INSERT INTO events
WITH oxygen AS (
    SELECT stay_id, minute, arg_max(value, (feed IN ('lab', 'result'), value)) AS percent
    FROM events WHERE variable = 'fio2' GROUP BY ALL
), gases AS (
    FROM (FROM events WHERE variable = 'pao2')
    ANTI JOIN (FROM events WHERE variable = 'not_arterial') USING (stay_id, minute)
)
SELECT g.stay_id, g.minute, 'pao2_fio2', 100 * g.value / percent, ''
FROM gases g ASOF JOIN oxygen o ON g.stay_id = o.stay_id AND g.minute >= o.minute
WHERE g.minute - o.minute <= 240;

INSERT INTO events SELECT stay_id, minute, 'urine', -value, feed
FROM events WHERE variable = 'irrigant';
INSERT INTO events SELECT stay_id, minute, 'ventilated', 1, feed
FROM events WHERE variable = 'cpap';

-- A culture in the 72 hours before an antibiotic, or the 24 after; in eICU, or a diagnosis.
INSERT INTO events
SELECT DISTINCT a.stay_id, 0, 'suspected', 1, ''
FROM (FROM events WHERE variable = 'antibiotic') a
JOIN (FROM events WHERE variable IN ('culture', 'infection')) c USING (stay_id)
WHERE c.variable = 'infection' OR a.minute - c.minute BETWEEN -1440 AND 4320;
"""
_ALSO_FROM = {"gcs": "gcs_eyes", "pao2_fio2": "pao2"}


@dataclass(frozen=True)
class Extracted:
    stays: pl.DataFrame
    missing_tables: list[str]
    absent: list[str]  # the columns that no table feeds


def extract(download: Download, database: Database, coded: bool, progress: Progress) -> Extracted:
    feeds = [feed for feed in database.feeds if coded or feed.name != "code"]
    needed = [*database.tables, *(feed.table for feed in feeds if feed.needed)]
    if lacking := [table for table in needed if not download.has(table)]:
        raise InputError(
            f"{download.folder} has no table {listed(lacking)} of {database.title}, as csv, csv.gz "
            "or Parquet. Check the folder, and the database's name."
        )
    optional = [database.admission_table, *(feed.table for feed in feeds)]
    files = [str(download.open(table)) for table in database.tables]
    download.run(
        f"CREATE TABLE stays ({STAY_COLUMNS}) AS {database.stays}; {_EVENTS}", listed(files)
    )
    [[stays, distinct]] = download.connection.execute(
        "SELECT count(*), count(DISTINCT stay_id) FROM stays"
    ).fetchall()
    if not stays or stays != distinct:
        raise InputError(f"{listed(files)} hold no stay, or hold some twice. Use them as shipped.")
    if download.has(database.admission_table):
        sql = f"""UPDATE stays SET elective = a.planned, surgical = a.operated
            FROM ({database.admission}) a (id, planned, operated) WHERE id = stay_id"""
        download.run(sql, download.open(database.admission_table))
    feeds = [feed for feed in feeds if download.has(feed.table)]
    for feed in feeds:
        path = download.open(feed.table)
        progress(step := f"Reading {path.name}", 0.0)
        download.run(_events(download, feed), path, lambda done, step=step: progress(step, done))  # type: ignore[misc]
    progress("Summing up", 0.0)
    download.run(_DERIVED, download.folder)
    fed = {feed.name for feed in feeds} - {"code"}
    summaries = dict(_summaries(fed, coded))
    absent = [name for name, sql in summaries.items() if sql.startswith("NULL")]
    return Extracted(
        download.connection.sql(_wide(summaries)).pl(),
        [table for table in dict.fromkeys(optional) if not download.has(table)],
        absent + ["admission"] * (not download.has(database.admission_table)),
    )


def _events(download: Download, feed: Feed) -> str:
    """The query that keeps a feed's first-day values, in the catalogue's units and ranges."""
    rules = [
        {
            "variable": each.name + CODED * (feed.name == "code"),
            "item": item,
            "pattern": each.matches.get(feed.name) if item is None else each.text,
            "unless": each.unless if item is None else None,
            "first": 60.0 * each.from_hour,
            "low": each.keep and float(each.keep[0]),
            "high": each.keep and float(each.keep[1]),
            "fahrenheit": item in each.fahrenheit,
            "fraction": each.fraction,
        }
        for each in variables().values()
        for item in each.items.get(feed.name, [None] * (feed.name in each.matches))
    ]
    texts = dict.fromkeys(("pattern", "unless"), pl.String)
    kinds = {**texts, "low": pl.Float64, "high": pl.Float64}
    download.connection.register("rules", pl.DataFrame(rules, schema_overrides=kinds).to_arrow())
    fits = "regexp_matches(lower(text), pattern) AND "
    fits += "NOT coalesce(regexp_matches(lower(text), unless), false)"
    timely = f"FROM ({feed.sql}) WHERE minute <= {_LAST_MINUTE}"
    if rules[0]["item"] is None:  # a pattern costs far more than a join, so each text is tried once
        found = f"""WITH rows AS MATERIALIZED ({timely})
            FROM rows JOIN (FROM (SELECT DISTINCT text FROM rows), rules WHERE {fits})
            USING (text)"""
    else:
        items = ", ".join(repr(rule["item"]) for rule in rules)
        found = f"""SELECT * FROM ({timely} AND item IN ({items})) JOIN rules USING (item)
            WHERE CASE WHEN pattern IS NULL THEN true ELSE {fits} END"""
    # A ventilator's mode is a word, so where only presence counts, either will do.
    return f"""INSERT INTO events SELECT stay_id, minute, variable, number, '{feed.name}' FROM (
        SELECT *, CASE WHEN low IS NULL THEN if(value IS NULL AND text IS NULL, NULL, 1)
            WHEN fahrenheit THEN (value - 32) / 1.8
            WHEN fraction AND value <= 1 THEN 100 * value ELSE value END AS number
        FROM ({found}) WHERE minute >= first
    ) WHERE number > coalesce(low, 0) AND number <= coalesce(high, 1)"""


def _summaries(fed: set[str], coded: bool) -> Iterator[tuple[str, str]]:
    """Each column, and how it comes from its stay's summary of a variable."""

    def feeds(each: Variable) -> set[str]:
        return each.feeds | variables()[_ALSO_FROM.get(each.name, each.name)].feeds

    for each in variables().values():
        for column, summary in each.columns.items():
            unfed = f"NULL::{'TINYINT' if summary == 'any' else 'DOUBLE'}"
            own = _of(each.name, summary)
            if summary == "sum" and each.keep:  # more is a bladder's irrigation
                own = f"if({own} <= {each.keep[1]}, {own}, NULL)"
            yield column, own if fed & feeds(each) else unfed
    for each in variables().values():
        if coded and "code" in each.matches:
            yield each.name + CODED, _of(each.name + CODED, "any")
    yield from ((name, _of(name, "max")) for name in DOSES)
    yield "suspected", _of("suspected", "any")


def _of(variable: str, summary: str) -> str:
    own = f"any_value(e.{summary.replace('any', 'max')}) FILTER (variable = '{variable}')"
    return f"({own} IS NOT NULL)::TINYINT" if summary == "any" else own


def _wide(summaries: dict[str, str]) -> str:
    return f"""
        SELECT s.* EXCLUDE (turn, start), f.* EXCLUDE (stay_id),
            row_number() OVER (PARTITION BY patient_id ORDER BY turn, s.stay_id) AS turn
        FROM stays s JOIN (
            SELECT stay_id, {", ".join(f"{sql} AS {name}" for name, sql in summaries.items())}
            FROM (SELECT stay_id FROM stays) LEFT JOIN (
                SELECT stay_id, variable, min(value)::DOUBLE AS min, max(value)::DOUBLE AS max,
                    round(avg(value), 4) AS mean, greatest(sum(value), 0)::DOUBLE AS sum
                FROM events GROUP BY ALL
            ) e USING (stay_id) GROUP BY stay_id
        ) f USING (stay_id) ORDER BY s.stay_id"""
