"""Deciding Parquet a part at a time: here, or on a Dask cluster. Both run the same function."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from signoff.base.errors import InputError
from signoff.base.extras import need
from signoff.base.files import check_free, whole_folder
from signoff.gate.batch import Job, Tally, added_to, joined
from signoff.gate.gate import Gate, gate_from
from signoff.tables.cells import DecimalMark
from signoff.tables.partitions import Part, parts_of, source_of
from signoff.tables.reading import marked_batches, open_table, reading
from signoff.tables.roles import Roles
from signoff.tables.source import Progress, one_ahead
from signoff.tables.writing import writer_for

PART_FILES = "part-*.parquet"


@dataclass(frozen=True)
class _Work:
    gate: str
    roles: Roles
    marks: dict[str, DecimalMark]  # of the whole table, so that no part reads numbers its own way
    version: str


def decide_parts(
    gate: Gate, job: Job, out: Path, cluster: Any, overwrite: bool, progress: Progress
) -> Tally:
    """Write a folder with a file for each part or, if `out` names a format, that one file."""
    table, _ = job.given
    if job.roles.intake.stays or job.other or not isinstance(table, str | os.PathLike):
        raise InputError(
            "Parts are decided apart, so the table must be Parquet on disk, with no stays to roll "
            "up and no --outcomes. Leave out --cluster, and name one file with --out."
        )
    table, out = Path(table).expanduser().absolute(), out.expanduser().absolute()
    if out.resolve().is_relative_to(table.resolve()) or table.resolve().is_relative_to(
        out.resolve()
    ):
        raise InputError(f"--out {out} overlaps the table. Write the decisions elsewhere.")
    with reading(table):
        parts = parts_of(table)
    write = writer_for(out, all_text=False) if out.suffix else None
    if write:
        check_free(out, overwrite=overwrite)
    _, marks, _ = next(marked_batches(job.source))
    work = _Work(gate.to_json(indent=None), job.roles, marks, version("signoff"))
    with whole_folder(out, PART_FILES, overwrite=overwrite, keep=write is None) as draft:
        paths = [draft / f"part-{at:06}.parquet" for at in range(len(parts))]
        with _mapper(cluster) as mapped:
            for done, tally in enumerate(mapped(work, parts, paths), start=1):
                job.tally.merge(tally)
                progress("Deciding", done / len(parts))
        gate.rule.check_units(job.tally.odd, job.tally.rows)
        if not all(path.exists() for path in paths):
            raise InputError(f"The workers do not share {out.parent}. Use a folder that all mount.")
        if write:
            write(frame for frame, _ in open_table(draft, []).batches())
    return job.tally


def _decide_part(part: Part, path: Path, work: _Work) -> Tally:
    """It may run twice, or be killed: its file comes whole, and is always the same."""
    if version("signoff") != work.version:
        raise InputError(f"A worker has signoff {version('signoff')}. Install {work.version}.")
    gate, source = _gate(work.gate), replace(source_of([part]), marks=work.marks)
    job = Job(gate.rule, work.roles, gate.columns, (None, None), source, None, None, whole=False)
    with reading(part.file):
        writer_for(path, all_text=False)(one_ahead(joined(added_to(job), job.tally)))
    return job.tally


@lru_cache(maxsize=2)
def _gate(text: str) -> Gate:
    return gate_from(text, "The gate")


@contextmanager
def _mapper(cluster: Any) -> Iterator[Any]:
    if cluster is None:
        yield lambda work, parts, paths: map(
            _decide_part, parts, paths, [work] * len(parts), strict=True
        )
        return
    need("cluster")
    import distributed

    try:
        client = distributed.Client(cluster, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the cluster {cluster}: {error}") from None

    def mapped(work: _Work, parts: list[Part], paths: list[Path]) -> Iterator[Tally]:
        futures = client.map(_decide_part, parts, paths, work=work, pure=False)
        try:
            yield from (
                future.result() for future in distributed.as_completed(futures, loop=client.loop)
            )
        except (distributed.KilledWorker, distributed.CancelledError, ImportError) as error:
            raise InputError(
                f"The cluster did not finish, and nothing was written: {error}"
            ) from None

    with client:
        if not client.nthreads():
            raise InputError(f"The cluster {cluster} has no worker. Start one with `dask worker`.")
        yield mapped
