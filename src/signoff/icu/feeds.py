"""How a database gives its stays, and its feeds of timed items.

The stays' query gives the columns of `STAY_COLUMNS`. A feed gives `stay_id`, `minute` from
admission to the unit, `item`, `value` and `text`.
"""

from dataclasses import dataclass

STAY_COLUMNS = (
    "stay_id, patient_id, admission_id, hospital, period, died, hours, age, sex, start, turn, "
    "elective, surgical, weight"
)
NOT_SYSTEMIC = (
    r"\b(eyes?|ears?|oph\w*|otic|top|tp|topical|cream|ointment|oint|gel|ou|os|od|au|as|ad)\b"
)
LEAST_DOSE = 0.0001


@dataclass(frozen=True)
class Feed:
    name: str  # as in the catalogue
    table: str
    sql: str
    needed: bool = False


@dataclass(frozen=True)
class Database:
    title: str
    tables: tuple[str, ...]  # those of the stays' query
    stays: str
    admission_table: str  # optional; `admission` then fills in `surgical` and `elective`
    admission: str
    feeds: tuple[Feed, ...]
    sepsis_tables: tuple[str, ...]


def feed_of(
    name: str,
    table: str,
    on: str,
    minute: str,
    *,
    needed: bool = False,
    where: str = "true",
    item: str = "''",
    value: str = "NULL",
    text: str = "NULL",
) -> Feed:
    """`on` is the table's key, and the stays' key that it matches."""
    theirs, ours = on.split("=")
    sql = f"""
        SELECT s.stay_id, {minute} AS minute, {item} AS item, ({value})::DOUBLE AS value,
            ({text})::VARCHAR AS text
        FROM {table} t JOIN stays s ON t.{theirs}::BIGINT = s.{ours} WHERE {where}"""
    return Feed(name, table, sql, needed)
