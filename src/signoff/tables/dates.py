"""Dates as people write them, grouped into periods. Day against month is never guessed."""

import datetime
from typing import Literal

import numpy as np
import polars as pl

from signoff.base.arrays import IntArray
from signoff.base.errors import InputError
from signoff.tables.cells import Column

DateOrder = Literal["dmy", "mdy"]
Period = Literal["month", "quarter", "year"]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = rf"(?P<m>{'|'.join(_MONTHS)})[a-z]*\.?"
_YEAR, _END = r"(?P<y>\d{4}|\d{2})", r"(?:$|[ t:,])"
_CLEAR = (
    rf"^(?P<y>\d{{4}})[-/.](?P<m>\d{{1,2}})(?:[-/.](?P<d>\d{{1,2}}))?{_END}",
    rf"^(?P<y>\d{{4}})(?P<m>\d{{2}})(?P<d>\d{{2}}){_END}",
    rf"^(?:[a-z]+,? )?(?P<d>\d{{1,2}})(?:st|nd|rd|th)?[-/. ]*{_NAME}[-/, ]*{_YEAR}{_END}",
    rf"^(?:[a-z]+,? )?{_NAME} (?:(?P<d>\d{{1,2}})(?:st|nd|rd|th)?,? )?(?P<y>\d{{4}}){_END}",
)
_EITHER = rf"^(?P<d>\d{{1,2}})[-/.](?P<m>\d{{1,2}})[-/.]{_YEAR}{_END}"


def periods_of(
    name: str, column: Column, period: Period | None, order: DateOrder | None
) -> tuple[IntArray, list[str]]:
    """Each row's period, or -1, and the periods' labels in order of time.

    With no `period`, it is the shortest that gives at most about twenty.
    """
    levels = column.levels()
    months = _months(name, levels.keys, levels.labels, order)
    span = int(np.ptp(months)) if len(months) else 0
    period = period or ("month" if span < 20 else "quarter" if span < 60 else "year")
    length = {"month": 1, "quarter": 3, "year": 12}[period]
    starts, codes = np.unique(months // length * length, return_inverse=True)
    labels = [
        {
            "month": f"{year}-{month + 1:02}",
            "quarter": f"{year} Q{month // 3 + 1}",
            "year": f"{year}",
        }[period]
        for year, month in (divmod(start, 12) for start in starts.tolist())
    ]
    return np.append(codes, -1)[levels.codes], labels


def _months(name: str, texts: pl.Series, shown: pl.Series, order: DateOrder | None) -> IntArray:
    """Each text's month, counted from year 0. A time of day, and its zone, are passed over."""

    def parts(pattern: str) -> pl.DataFrame:
        found = texts.str.extract_groups(pattern).struct.unnest()
        numbered = pl.col("m").replace(_MONTHS, [str(at) for at in range(1, 13)])
        return found.select("y", numbered, "d").cast(pl.Int64)

    either = parts(_EITHER)
    if (order or _evident_order(name, either, shown)) == "mdy":
        either = either.select("y", m="d", d="m")
    found = either
    for pattern in _CLEAR:
        found = found.select(
            pl.col(part).fill_null(cells) for part, cells in parts(pattern).to_dict().items()
        )
    year, month, day = pl.col("y"), pl.col("m"), pl.col("d").fill_null(1)
    century = (
        pl.when(year >= 100).then(0).when(year <= datetime.date.today().year % 100 + 1).then(2000)
    )
    found = found.with_columns(y=year + century.otherwise(1900))
    written = pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False)
    if (bad := found.select(written.is_null()).to_series()).any():
        read_as = f" with --date-order {order}" if order else ""
        raise InputError(
            f"Column {name!r} holds {shown.filter(bad)[0][:40]!r}, which is not a date{read_as}. "
            "Write dates as 2024-01-31."
        )
    return found.select(year * 12 + month - 1).to_series().to_numpy()


def _evident_order(name: str, either: pl.DataFrame, shown: pl.Series) -> DateOrder:
    first, second = either["d"], either["m"]
    day_first, month_first = (first > 12).any(), (second > 12).any()
    if day_first and month_first:
        examples = shown.filter(first > 12)[0], shown.filter(second > 12)[0]
        raise InputError(
            f"Column {name!r} has the day first in {examples[0]!r} and the month first in "
            f"{examples[1]!r}. Write all dates one way."
        )
    if not (day_first or month_first) and (first != second).any():
        raise InputError(
            f"In column {name!r}, {shown.filter(first != second)[0]!r} could have the day or the "
            "month first. Say which with --date-order dmy or --date-order mdy."
        )
    return "mdy" if month_first else "dmy"
