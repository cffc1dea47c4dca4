"""A download's files as tables of DuckDB, and running a query on them."""

import glob
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from signoff.base.errors import InputError, listed

_ENDINGS = (".parquet", ".csv", ".csv.gz")  # of two forms of one table, the faster is read


class Download:
    def __init__(self, folder: Path, connection: Any) -> None:
        self.folder, self.connection = folder, connection
        found: dict[str, list[tuple[int, Path]]] = {}
        for path in sorted([*folder.glob("*"), *folder.glob("*/*"), *folder.glob("*/*/*")]):
            name, _, ending = path.name.lower().partition(".")
            if f".{ending}" in _ENDINGS and path.is_file():
                found.setdefault(name, []).append((_ENDINGS.index(f".{ending}"), path))
        self._files = found

    def has(self, table: str) -> bool:
        return table in self._files

    def open(self, table: str) -> Path:
        """As a view. A CSV file's cells are text, and a query casts only those that it needs."""
        paths = [path for _, path in sorted(self._files[table])]
        if len({path.parent for path in paths}) > 1:
            raise InputError(
                f"There are several {table}: {listed(map(str, paths))}. Give one download."
            )
        pattern = glob.escape(str(paths[0]))
        with self._reading(paths[0]):
            if paths[0].suffix.lower() == ".parquet":
                view = self.connection.read_parquet(pattern, hive_partitioning=False)
            else:
                packed = "gzip" if paths[0].suffix.lower() == ".gz" else "none"
                view = self.connection.read_csv(
                    pattern,
                    header=True,
                    all_varchar=True,
                    sep=",",
                    quotechar='"',
                    escapechar='"',
                    compression=packed,
                    hive_partitioning=False,
                )
            view.create_view(table)
        return paths[0]

    def run(self, sql: str, about: object, tick: Callable[[float], None] = lambda _: None) -> None:
        """In another thread, so that progress shows and Ctrl-C works."""
        with self._reading(about), ThreadPoolExecutor(1) as pool:
            running = pool.submit(self.connection.execute, sql)
            try:
                while not wait([running], 0.2).done:
                    tick(max(self.connection.query_progress(), 0) / 100)
            except BaseException:
                self.connection.interrupt()
                raise
            running.result()

    @contextmanager
    def _reading(self, about: object) -> Iterator[None]:
        import duckdb

        try:
            yield
        except duckdb.Error as error:
            cause = str(error).partition("\n")[0][:200].rstrip(".!")
            raise InputError(
                f"Cannot read {about}: {cause}. Is it whole, and as PhysioNet ships it?"
            ) from None


@contextmanager
def opened(folder: Path) -> Iterator[Download]:
    import duckdb

    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Give the one that holds the download.")
    with tempfile.TemporaryDirectory() as scratch:
        settings: dict[str, Any] = {"temp_directory": scratch, "memory_limit": "2.5GB"}
        settings |= dict.fromkeys(
            ("autoinstall_known_extensions", "preserve_insertion_order"), False
        )
        with duckdb.connect(config=settings) as connection:
            # It counts its progress only with its bar on, which a notebook may refuse.
            with suppress(duckdb.InvalidInputException):
                connection.execute("SET enable_progress_bar_print = false")
                connection.execute("SET enable_progress_bar = true")
            yield Download(folder, connection)
