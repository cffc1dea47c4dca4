"""Times as people write them, or as offsets. Day against month, or a unit, is never guessed."""

import datetime
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
import pyarrow as pa

from signoff.base.arrays import FloatArray
from signoff.base.errors import InputError
from signoff.tables.cells import MISSING, as_text, decimal_marks, distinct, parse_column, tidy
from signoff.tables.names import words_in

DateOrder = Literal["dmy", "mdy"]
TimeUnit = Literal["seconds", "minutes", "hours", "days"]

# Times are whole milliseconds, so that sums and comparisons are exact.
HOUR, DAY = 3_600_000, 86_400_000
OFFSETS, LOCAL, ZONED = "offsets", "times with no zone", "times with a zone"

_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1000),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60_000),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), HOUR),
    **dict.fromkeys(("d", "day", "days"), DAY),
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = rf"(?P<m>{'|'.join(_MONTHS)})[a-z]*\.?"
_YEAR, _REST = r"(?P<y>\d{4}|\d{2})", r"(?P<rest>|[ t:,].*)$"
_EITHER = rf"^(?P<d>\d{{1,2}})[-/.](?P<m>\d{{1,2}})[-/.]{_YEAR}{_REST}"
_CLEAR = (
    rf"^(?P<y>\d{{4}})[-/.](?P<m>\d{{1,2}})(?:[-/.](?P<d>\d{{1,2}}))?{_REST}",
    r"^(?P<y>(?:19|2[012])\d{2})(?P<m>\d{2})(?P<d>\d{2})(?P<rest>|[ t].*|\d{4}.*)$",
    rf"^(?:[a-z]+,? )?(?P<d>\d{{1,2}})(?:st|nd|rd|th)?[-/. ]*{_NAME}[-/, ]*{_YEAR}{_REST}",
    rf"^(?:[a-z]+,? )?{_NAME} (?:(?P<d>\d{{1,2}})(?:st|nd|rd|th)?,? )?(?P<y>\d{{4}}){_REST}",
)
_CLOCK = (
    r"^(?:[ t:,]+(?:at )?)?(?:(?P<h>[01]?\d|2[0-4])(?:[:.h]?(?P<min>[0-5]\d)"
    r"(?:[:.]?(?P<s>[0-5]\d(?:[.,]\d+)?))?)? ?(?:(?P<half>[ap])\.?m\.?)?)? ?"
    r"(?P<zone>[a-z]{1,5})?(?:(?P<sign>[+-])(?P<zh>\d{1,2}):?(?P<zm>\d{2})?)?$"
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d[ T][\d:.]+([Z+-])?")


@dataclass(frozen=True)
class Times:
    """Milliseconds, NaN where there is none, and the kind of clock: None if there is no time."""

    values: FloatArray
    clock: str | None


def duration(text: str) -> int:
    """A length of time in milliseconds.

    >>> duration("90min") == duration("1.5 h")
    True
    """
    found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([a-z]+)", text.strip().lower())
    if not found or found[2] not in _UNITS:
        raise ValueError("not a length of time")
    return round(float(found[1]) * _UNITS[found[2]])


def read_times(
    name: str, cells: pl.Series, order: DateOrder | None, unit: TimeUnit | None
) -> Times:
    """A column of times on one clock. Numbers are offsets, in `unit` or the one in the name."""
    return plain_times(name, cells, unit) or _spelled_times(name, cells, order, unit)


def time_of(option: str, text: object) -> float:
    """The one time that an option gives."""
    with suppress(InputError):
        [time] = read_times("", pl.Series([str(text)]), None, None).values
        if not np.isnan(time):
            return float(time)
    raise InputError(f"{option} is {text!r}. Write it as 2024-01-31, or 2024-01-31 08:30.")


def plain_times(name: str, cells: pl.Series, unit: TimeUnit | None) -> Times | None:
    """As `read_times` for cells that mean the same whatever the rest of the column; else None."""
    if cells.null_count() == len(cells):
        return Times(np.full(len(cells), np.nan), None)
    if cells.dtype == pl.String and (iso := _ISO.match(cells[cells.is_null().arg_min() or 0])):
        with suppress(pa.ArrowInvalid):
            cells = pl.Series(cells.to_arrow().cast(pa.timestamp("us", iso[1] and "UTC")))
    if cells.dtype == pl.Duration:
        return Times(_floats(cells.dt.total_milliseconds()), OFFSETS)
    if cells.dtype in (pl.Datetime, pl.Date):
        zoned = getattr(cells.dtype, "time_zone", None)
        return Times(_floats(cells.dt.epoch("ms")), ZONED if zoned else LOCAL)
    if cells.dtype.is_numeric() and (step := _step(name, unit)):
        return Times(_offsets(_floats(cells), step), OFFSETS)
    return None


def one_clock(clocks: Iterable[tuple[str, str | None]]) -> str | None:
    """The clock that these columns, or parts of one, share."""
    found = {clock: name for name, clock in clocks if clock is not None}
    if len(found) > 1:
        each = " and ".join(f"{clock} in {name!r}" for clock, name in found.items())
        raise InputError(f"There are {each}. Write all on one clock, in one time zone.")
    return next(iter(found), None)


def _step(name: str, unit: TimeUnit | None) -> int | None:
    named = (_UNITS[word] for word in words_in(name) if len(word) > 1 and word in _UNITS)
    step = next(named, None)
    if unit and step not in (None, _UNITS[unit]):
        raise InputError(
            f"--time-unit is {unit}, and the name of column {name!r} gives another unit. Put both "
            "times in one unit, or name each for its own and leave out --time-unit."
        )
    return _UNITS[unit] if unit else step


def _spelled_times(
    name: str, cells: pl.Series, order: DateOrder | None, unit: TimeUnit | None
) -> Times:
    which, spellings = distinct(cells)
    texts = tidy(as_text(spellings)).fill_null("").str.to_lowercase()
    filled = ~texts.is_in(list(MISSING)).to_numpy()
    texts, values = texts.filter(filled), np.full(len(filled), np.nan)
    if not len(texts):
        return Times(values[which], None)
    compact = texts.str.contains(r"^(?:19|2[012])\d\d[01]\d[0-3]\d(?:\d{4}|\d{6})?(?:\.0)?$").all()
    mark = decimal_marks(texts.head(2000).to_frame("time"))["time"]
    if compact or parse_column(texts.head(1), mark).worded[0]:
        found, clock = _on_one_clock(
            name, texts.str.strip_suffix(".0") if compact else texts, order
        )
    elif (step := _step(name, unit)) is None:
        raise InputError(
            f"Column {name!r} holds numbers, such as {texts[0]}. Give their unit with --time-unit: "
            "seconds, minutes, hours or days."
        )
    else:
        found, clock = _offsets(parse_column(texts, mark).numbers, step), OFFSETS
        if np.isnan(found).any():
            raise InputError(
                f"Column {name!r} holds numbers, and also {texts.filter(np.isnan(found))[0][:40]!r}"
                ". Write all times one way."
            )
    values[filled] = found
    return Times(values[which], clock)


def written_times(name: str, texts: pl.Series, order: DateOrder | None) -> pl.DataFrame:
    """For lower-case texts: the `time` as written, its `clock`, and how far that is `ahead`."""

    def parts(pattern: str, among: pl.Series) -> pl.DataFrame:
        found = among.str.extract_groups(pattern).struct.unnest()
        numbered = pl.col("m").replace(_MONTHS, [str(at) for at in range(1, 13)])
        return found.select(pl.col("y", "d").cast(pl.Int64), numbered.cast(pl.Int64), "rest")

    found = parts(_EITHER, texts)
    if (order or _evident_order(name, found, texts)) == "mdy":
        found = found.select("y", "rest", m="d", d="m")
    for pattern in _CLEAR:
        if found["y"].has_nulls():
            more = parts(pattern, texts.set(found["y"].is_not_null(), None)).to_dict()
            found = found.select(pl.col(part).fill_null(cells) for part, cells in more.items())

    def number(part: str) -> pl.Expr:
        return pl.col(part).str.replace(",", ".").cast(pl.Float64).fill_null(0)

    year, half, zone, sign = map(pl.col, ("y", "half", "zone", "sign"))
    recent = year <= datetime.date.today().year % 100 + 1
    year += pl.when(year >= 100).then(0).when(recent).then(2000).otherwise(1900)
    day = pl.format("{}-{}-{}", year, "m", pl.col("d").fill_null(1))
    hour = (
        pl.when(half.is_null()).then(number("h")).otherwise(number("h") % 12 + 12 * (half == "p"))
    )
    seconds = 3600 * hour + 60 * number("min") + number("s")
    times = found.hstack(found["rest"].str.extract_groups(_CLOCK).struct.unnest()).select(
        time=pl.when(pl.col("rest").str.contains(_CLOCK)).then(
            day.str.to_date("%Y-%m-%d", strict=False).dt.epoch("ms") + (1000 * seconds).floor()
        ),
        clock=pl.when(sign.is_not_null() | zone.is_in(["z", "utc", "gmt"]))
        .then(pl.lit(ZONED))
        .otherwise(("times in " + zone.str.to_uppercase()).fill_null(LOCAL)),
        ahead=(HOUR * number("zh") + 60_000 * number("zm"))
        * pl.when(sign == "-").then(-1).otherwise(1),
    )
    if (bad := times["time"].is_null()).any():
        read_as = f" with --date-order {order}" if order else ""
        raise InputError(
            f"Column {name!r} holds {texts.filter(bad)[0][:40]!r}, which is not a date{read_as}. "
            "Write dates as 2024-01-31, and times as 2024-01-31 08:30."
        )
    return times


def _on_one_clock(name: str, texts: pl.Series, order: DateOrder | None) -> tuple[FloatArray, str]:
    times = written_times(name, texts, order)
    clocks = times["clock"]
    if (other := clocks != clocks[0]).any():
        raise InputError(
            f"Column {name!r} mixes time zones: {texts[0]!r} and {texts.filter(other)[0]!r}. "
            "Write every time with its offset, such as +01:00, or all in one zone."
        )
    return _floats(times["time"] - times["ahead"]), clocks[0]


def _evident_order(name: str, either: pl.DataFrame, texts: pl.Series) -> DateOrder:
    first, second = either["d"], either["m"]
    day_first, month_first = (first > 12).any(), (second > 12).any()
    if day_first and month_first:
        examples = texts.filter(first > 12)[0], texts.filter(second > 12)[0]
        raise InputError(
            f"Column {name!r} has the day first in {examples[0]!r} and the month first in "
            f"{examples[1]!r}. Write all dates one way."
        )
    if not (day_first or month_first) and (first != second).any():
        raise InputError(
            f"In column {name!r}, {texts.filter(first != second)[0]!r} could have the day or the "
            "month first. Say which with --date-order dmy or --date-order mdy."
        )
    return "mdy" if month_first else "dmy"


def _floats(cells: pl.Series) -> FloatArray:
    return cells.cast(pl.Float64).to_numpy()


def _offsets(numbers: FloatArray, step: int) -> FloatArray:
    offsets = np.rint(numbers * step)
    offsets[np.isinf(offsets)] = np.nan
    return offsets
