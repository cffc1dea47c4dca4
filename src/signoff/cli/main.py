"""The `signoff` command."""

import gc
import signal
import sys
from typing import Annotated

import typer

from signoff.base.errors import InputError
from signoff.cli import gate, key, log, panel, study
from signoff.cli.audit import audit
from signoff.cli.certify import certify
from signoff.cli.cohort import cohort
from signoff.cli.decide import decide
from signoff.cli.demo import demo
from signoff.cli.explain import explain
from signoff.cli.monitor import monitor
from signoff.cli.serve import serve
from signoff.cli.shared import BAD_INPUT, allow_all_imports, say, skip_unneeded_imports
from signoff.cli.trust import trust
from signoff.cli.validate import validate

# Tracebacks stay plain: the decorated ones can print patient values.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (demo, audit, certify, decide, validate, explain, trust, serve, monitor, cohort):
    app.command()(command)
for name, group in {"panel": panel, "gate": gate, "key": key, "log": log, "study": study}.items():
    app.add_typer(group.app, name=name)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"signoff {version('signoff')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Decide when a clinical AI model may act without human review.

    Exit status: 0 done, 2 bad input, 3 nothing could be certified, a budget is violated, or a
    log is broken.
    """


def main() -> None:
    """Run a command. Bad input gives one message and no traceback."""
    # Unwind as for Ctrl-C, so that a half-written file is removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    gc.set_threshold(200_000)  # imports make many objects and little garbage
    skip_unneeded_imports()
    try:
        app(prog_name="signoff")
    except InputError as error:
        say(f"Error: {error}", aside=True)
        sys.exit(BAD_INPUT)
    finally:
        allow_all_imports()
        gc.freeze()  # or leaving would take a last, slow look at them all
