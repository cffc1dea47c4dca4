"""What the commands have in common: options, exit statuses, output and progress."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import Annotated

import typer

BAD_INPUT = 2
NOT_CERTIFIED = 3

TableArgument = Annotated[
    Path, typer.Argument(metavar="TABLE", help="A CSV (also gzipped), Parquet or xlsx file.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the results as JSON.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier run's files.")]
Encoding = Annotated[str | None, typer.Option(help="The CSV file's encoding, if not detected.")]
Sheet = Annotated[str | None, typer.Option(help="The workbook's sheet, if several could be it.")]

_LOG_EVERY = 5.0  # seconds
# A table's text is shown, never obeyed, by the terminal.
_CONTROLS = {code: "?" for code in (*range(0x20), *range(0x7F, 0xA0)) if code != ord("\n")}


def say(text: str, *, aside: bool = False) -> None:
    """Print a result or, if `aside`, something that a program reading the result should not get."""
    typer.echo(text.translate(_CONTROLS), err=aside)


@contextmanager
def progress_shown() -> Iterator[Callable[[str, float], None]]:
    """A progress callback: a bar on a terminal, and a line every few seconds in a log."""
    if not sys.stderr.isatty():
        shown = monotonic()

        def log(step: str, done: float) -> None:
            nonlocal shown
            if monotonic() - shown >= _LOG_EVERY:
                say(f"{step}: {done:.0%}", aside=True)
                shown = monotonic()

        yield log
        return

    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda step, done: bar.update(task, description=step, completed=min(done, 0.999))
