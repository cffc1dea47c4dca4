"""Parquet, in one file or a folder of them, as parts that can be read apart."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from signoff.base.errors import InputError, listed
from signoff.tables.names import checked_names
from signoff.tables.source import Batches, Source, batch_rows

_PART_ROWS = 500_000
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Part:
    """Some row groups of a file. `keys` are the columns that its folders name, as site=A does."""

    file: Path
    groups: tuple[int, ...]
    rows: int
    names: tuple[str, ...]
    keys: tuple[tuple[str, str | None], ...]


def parts_of(path: Path) -> list[Part]:
    """In the order of the files' paths. There is at least one."""
    import pyarrow.parquet

    files = [path]
    if path.is_dir():
        found = (file for file in sorted(path.rglob("*")) if file.is_file())
        files = [f for f in found if not any(p[0] in "._" for p in f.relative_to(path).parts)]
    if not files:
        raise InputError(f"{path} is an empty folder. Give a table, or a folder of Parquet files.")
    parts, schemas = [], {}
    for file in files:
        with file.open("rb") as stream:
            if stream.read(4) != b"PAR1":
                raise InputError(
                    f"{file} is not Parquet. A folder, or a table for --cluster, must be."
                )
        about = pyarrow.parquet.read_metadata(file)
        schema = about.schema.to_arrow_schema()
        names = tuple(checked_names(schema.names))
        folders = (name.partition("=") for name in file.relative_to(path).parts[:-1])
        named = {unquote(key): unquote(value) for key, sign, value in folders if sign}
        keys = tuple((k, None if v == _NO_KEY else v) for k, v in named.items() if k not in names)
        if len(files) > 1:
            kinds = pl.DataFrame(schema.empty_table().rename_columns(names)).schema
            schemas[file] = [*kinds.items(), *((key, None) for key, _ in keys)]
            if schemas[file] != schemas[files[0]]:
                odd = sorted({name for name, _ in {*schemas[file]} ^ {*schemas[files[0]]}})
                raise InputError(
                    f"{file} and {files[0]} differ in {listed(odd) or 'the order of columns'}. "
                    "Give all files the same columns and types."
                )
        groups, rows = list[int](), 0
        for group in range(about.num_row_groups):
            if rows >= _PART_ROWS:
                parts.append(Part(file, tuple(groups), rows, names, keys))
                groups, rows = [], 0
            groups, rows = [*groups, group], rows + about.row_group(group).num_rows
        parts.append(Part(file, tuple(groups), rows, names, keys))
    return [part for part in parts if part.rows] or parts[:1]


def source_of(parts: list[Part]) -> Source:
    import pyarrow.parquet

    def batches() -> Batches:
        read, total = 0, sum(part.rows for part in parts)
        for part in parts:
            keys = [pl.lit(value, pl.String).alias(key) for key, value in part.keys]
            with pyarrow.parquet.ParquetFile(
                part.file, pre_buffer=False, buffer_size=1 << 16
            ) as file:
                size = batch_rows(len(part.names))
                for batch in file.iter_batches(size, part.groups) if total else [file.read()]:
                    read += batch.num_rows
                    frame = pl.DataFrame(batch.rename_columns(list(part.names)))
                    yield frame.with_columns(keys), read / total if total else 1.0

    return Source([*parts[0].names, *(key for key, _ in parts[0].keys)], batches)
