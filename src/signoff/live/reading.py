"""A log's decisions as frames, each with its latest outcome and review."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl
from pydantic_core import from_json

from signoff.base.errors import InputError
from signoff.live.state import State
from signoff.live.store import Store
from signoff.tables.names import MOST_COLUMNS, renames_for
from signoff.tables.source import Progress

_BODY = {
    "decision": pl.String,
    "prediction": pl.Int8,
    "confidence": pl.Float64,
    "profile": pl.String,
    "reason": pl.String,
    "audit": pl.Boolean,
    "gate_decision": pl.String,
}
_STORED = {"seq": pl.Int64, "time": pl.Int64} | dict.fromkeys(
    ("by", "gate", "body", "data", "hash"), pl.String
)
_TOLD = {"seq": pl.Int64, "kind": pl.String, "reviewer": pl.String, "body": pl.String}
_EXPORTED = ("id", "time", "gate", "by", *_BODY, "outcome", "review", "reviewer")
_PAGE = 20_000


def decisions_in(store: Store, first: int, last: int, head: int) -> pl.DataFrame:
    """Those among entries `first` to `last`, with what the entries up to `head` say of them."""
    with store.database.transaction() as session:
        rows = session.run(
            "SELECT seq, time, actor, gate, body, data, hash FROM entries "
            "WHERE seq BETWEEN ? AND ? AND kind = 'decision' ORDER BY seq",
            first,
            min(last, head),
        )
        told = session.run(
            "SELECT ref, kind, actor, body FROM entries "
            "WHERE ref > 0 AND ref BETWEEN ? AND ? AND seq + 0 <= ? ORDER BY ref, seq",
            first,
            last,
            head,
        )
    try:
        frame = _frame(rows, _STORED).with_columns(pl.col("body").str.json_decode(pl.Struct(_BODY)))
        event = pl.col("body").str.json_decode(pl.Struct({"event": pl.Int8})).struct.field("event")
        latest = _frame(told, _TOLD).unique(["seq", "kind"], keep="last").with_columns(event)
    except pl.exceptions.PolarsError, TypeError:
        raise InputError("The log is damaged. Run `signoff log verify`.") from None
    outcomes = latest.filter(kind="outcome").select("seq", outcome="event")
    reviews = latest.filter(kind="review").select("seq", "reviewer", review="event")
    for each in (outcomes, reviews):
        frame = frame.join(each, "seq", "left", maintain_order="left")
    return frame.unnest("body")


def cells_of(decisions: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """These columns of their rows, as text."""
    kinds = pl.Struct(dict.fromkeys(names, pl.String))
    return decisions["data"].str.json_decode(kinds).struct.unnest() if names else pl.DataFrame()


def last_by(store: Store, time: float, head: int) -> int:
    """The last entry that was made by then, or 0."""
    low, high = 0, head
    with store.database.transaction() as session:
        while low < high:
            middle = (low + high + 1) // 2
            [[made]] = session.run(
                "SELECT time FROM entries WHERE seq >= ? ORDER BY seq LIMIT 1", middle
            )
            low, high = (middle, high) if made <= time else (low, middle - 1)
    return low


def exported(
    store: Store, state: State, first: int, wanted: pl.Expr, progress: Progress
) -> Iterator[pl.DataFrame]:
    """A row for each wanted decision, with the columns of the row that was decided."""
    names: dict[str, None] = {}
    last = state.seq
    starts = range(first, max(last, first) + 1, _PAGE)
    for start in starts:
        progress("Finding columns", (start - first) / _PAGE / len(starts))
        sql = (
            "SELECT data FROM entries WHERE seq BETWEEN ? AND ? AND kind = 'decision' ORDER BY seq"
        )
        texts = [text for [text] in store.select(sql, start, min(start + _PAGE - 1, last))]
        for keys in dict.fromkeys(
            map(tuple, from_json(f"[{','.join(texts)}]", cache_strings="keys"))
        ):
            names |= dict.fromkeys(keys)
        if len(names) > MOST_COLUMNS:
            raise InputError(
                f"The rows have over {MOST_COLUMNS:,} columns. Export fewer, with --since."
            )
    renames = renames_for(list(names), _EXPORTED)
    for start in starts:
        progress("Exporting", (start - first) / _PAGE / len(starts))
        frame = decisions_in(store, start, min(start + _PAGE - 1, last), state.seq).filter(wanted)
        own = frame.with_columns(
            pl.col("gate").replace(dict(state.checksums)),
            pl.col("time").cast(pl.Datetime("ms", "UTC")),
            *(_labelled(name, state) for name in ("outcome", "review")),
            id=pl.format("{}-{}", "seq", pl.col("hash").str.head(16)),
        )
        yield own.select(_EXPORTED).hstack(cells_of(frame, list(names)).rename(renames))


def _labelled(name: str, state: State) -> pl.Expr:
    """In its gate's own labels, so that it means the same when it is read again."""
    labels: dict[str, str] = {}
    for key, gate in state.gates.items():
        roles = gate.provenance.roles
        labels |= {f"{key} 0": roles.negative or "no", f"{key} 1": roles.positive or "yes"}
    return (
        pl.format("{} {}", "gate", name)
        .replace_strict(labels, default=None, return_dtype=pl.String)
        .alias(name)
    )


def sampled(frames: Iterator[pl.DataFrame], size: int, seed: int) -> pl.DataFrame:
    """A simple random sample of the rows, in their order."""
    rng, kept, draws = np.random.default_rng(seed), None, np.zeros(0)
    for frame in frames:
        kept = frame if kept is None else pl.concat([kept, frame])
        draws = np.append(draws, rng.random(len(frame)))
        chosen = np.sort(draws.argsort()[:size])
        kept, draws = (
            pl.DataFrame(kept[chosen].to_dict(as_series=False), kept.schema),
            draws[chosen],
        )
    assert kept is not None
    return kept


def _frame(
    rows: Sequence[Sequence[object]], schema: Mapping[str, type[pl.DataType]]
) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(schema, zip(*rows, strict=True), strict=False)), schema)
