"""`signoff.decide_file`: a gate on a file, with a log or a cluster if one is given."""

import os
from pathlib import Path
from typing import Any

from signoff.base.errors import InputError
from signoff.gate.batch import Tally
from signoff.gate.gate import Gate
from signoff.tables.reading import Table
from signoff.tables.source import Progress, no_progress


def decide_file(
    gate: Gate,
    table: Table,
    out: str | os.PathLike[str],
    *,
    db: str | os.PathLike[str] | None = None,
    who: str | None = None,
    cluster: Any = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> Tally:
    """As `gate.decide_file`. `db` is a log, and `cluster` a Dask cluster or its address.

    On a cluster, or for a table that is a folder, an `out` with no extension is a folder.
    """
    if db is not None:
        if cluster is not None:
            raise InputError("A log is one chain, so a cluster cannot speed it up. Give only --db.")
        from signoff.api.logs import Log

        with Log(db) as log:
            fresh = log.status().gate is None
            tally = log.decide_file(
                gate, table, out, overwrite=overwrite, who=who, progress=progress, **options
            )
        tally.notes += [f"This began a new log, {log.store.database.name}."] * fresh
        return tally
    is_folder = isinstance(table, str | os.PathLike) and Path(table).expanduser().is_dir()
    if cluster is not None or (is_folder and not Path(out).suffix):
        from signoff.live.cluster import decide_parts

        return decide_parts(
            gate, gate.job(table, **options), Path(out), cluster, overwrite, progress
        )
    return gate.decide_file(table, out, overwrite=overwrite, progress=progress, **options)
