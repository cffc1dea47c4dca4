"""`signoff gate`: changing how the gate of a log runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from signoff.cli import options as o
from signoff.cli.options import option
from signoff.cli.shared import opened_log, say

if TYPE_CHECKING:
    from signoff.api import Log

Why = Annotated[str, option("TEXT", "The reason, for the log.")]

app = typer.Typer(no_args_is_help=True, help="Deploy, suspend or resume the gate of a log.")


@app.command()
def status(db: o.Db = o.USUAL_DB, json: o.Json = False) -> None:
    """Show which gate runs, and how."""
    with opened_log(db) as log:
        say(log.status().model_dump_json(indent=1)) if json else say_state(log, in_full=True)


@app.command()
def deploy(
    gate: Annotated[Path, typer.Argument(metavar="GATE", help="The gate.json that certify wrote.")],
    why: Why,
    db: o.Db = o.USUAL_DB,
    who: o.Who = None,
) -> None:
    """Let a gate take over, in every server. A suspension stays."""
    with opened_log(db, create=True) as log:
        log.deploy(gate, why=why, who=who)
        say_state(log)


def _add_switch(name: str, method: str, text: str) -> None:
    def switch(why: Why, db: o.Db = o.USUAL_DB, who: o.Who = None) -> None:
        with opened_log(db) as log:
            getattr(log, method)(why=why, who=who)
            say_state(log)

    app.command(name, help=text)(switch)


_add_switch("suspend", "suspend", "Send every decision to review.")
_add_switch("resume", "resume", "End a suspension. After an alarm, the tests start anew.")
_add_switch("shadow", "shadow", "Review everything, and record what the gate would have done.")
_add_switch("live", "go_live", "End shadow mode.")


@app.command()
def watch(
    db: o.Db = o.USUAL_DB,
    follow_up: o.FollowUp = None,
    audit: o.Audit = None,
    horizon: o.Horizon = None,
    false_alarm: o.FalseAlarm = None,
    on_alarm: o.OnAlarm = None,
    who: o.Who = None,
) -> None:
    """Change the monitor's settings."""
    with opened_log(db) as log:
        log.set_monitor(
            who=who,
            follow_up=follow_up,
            audit=audit,
            horizon=horizon,
            false_alarm=false_alarm,
            on_alarm=on_alarm,
        )
        say_state(log, in_full=True)


def say_state(log: Log, *, in_full: bool = False) -> None:
    from signoff.report.monitor_summary import promise, running_lines

    running = log.status()
    say("\n".join([*running_lines(running), *[promise(running.watch)] * in_full]))
