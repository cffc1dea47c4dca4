"""What the commands have in common: exit statuses, output and progress."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

import typer

from signoff.base.errors import listed
from signoff.base.files import check_free

if TYPE_CHECKING:
    from signoff.api.logs import Log
    from signoff.api.outputs import Reported


BAD_INPUT = 2
BUDGET_NOT_MET = 3

_LOG_EVERY = 5.0  # seconds
# A table's text is shown, never obeyed, by the terminal.
_CONTROLS = {code: "?" for code in (*range(0x20), *range(0x7F, 0xA0)) if code != ord("\n")}


class _Unneeded:
    def find_spec(self, name: str, *_: object) -> None:
        if name in ("sklearn", "pandas"):
            raise ModuleNotFoundError(name=name)


def skip_unneeded_imports() -> None:
    """LightGBM and pyarrow import two libraries if they can: a second that few commands need."""
    sys.meta_path.insert(0, _Unneeded())


def allow_all_imports() -> None:
    sys.meta_path[:] = [each for each in sys.meta_path if not isinstance(each, _Unneeded)]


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


def opened_log(db: str, *, create: bool = False) -> Log:
    from signoff.api.logs import Log

    return Log(db, create=create)


def chosen_options(context: typer.Context) -> dict[str, Any]:
    """Those on the command line, and then those of this command in the settings file."""
    options = {
        name: value
        for name, value in context.params.items()
        if getattr(context.get_parameter_source(name), "name", None) == "COMMANDLINE"
    }
    if config := options.pop("config", None):
        from signoff.base.settings import read_settings

        name = context.command_path.partition(" ")[2]
        known = set(_option_names(context.find_root().command))
        stored, unused = read_settings(config, name, context.params, known)
        if unused:
            say(f"Not used by {name}: {listed(unused, most=40)}.", aside=True)
        options = stored | options
    with suppress(KeyError, TypeError, ValueError):
        options["threshold"] = float(options["threshold"])
    return options


def _option_names(group: Any) -> Iterator[str]:
    """Those of every command that takes a settings file."""
    for command in getattr(group, "commands", {}).values():
        names = [each.name for each in command.params]
        yield from names if "config" in names else _option_names(command)


def run_reported[R: Reported](
    function: Callable[..., R], kind: type[R], context: typer.Context
) -> R:
    """Call a public function with the command's options, then save and print its result."""
    options = chosen_options(context)
    out, overwrite, json = (options.pop(name, False) for name in ("out", "overwrite", "json"))
    paths = [Path(out, name).expanduser() for name in kind.FILES] if out else []
    for path in paths:  # refuse before the work, not after
        check_free(path, overwrite=overwrite)
    with progress_shown() as progress:
        result = function(**options, progress=progress)
    if out:
        result.save(out, overwrite=overwrite)
    say(result.to_json().rstrip() if json else f"{result}\n")
    width = 2 + max((len(path.stem) for path in paths), default=0)
    saved = "\n".join(f"{path.stem.capitalize() + ':':<{width}}{path}" for path in paths)
    say(saved or "Nothing was saved. Add --out DIR to keep the files.", aside=json)
    return result
