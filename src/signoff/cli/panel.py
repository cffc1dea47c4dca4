"""`signoff panel`: making, running and scoring a study."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from signoff.base.errors import counted
from signoff.base.extras import need
from signoff.base.files import check_free
from signoff.cli import options as o
from signoff.cli import panel_new, panel_score
from signoff.cli.options import option
from signoff.cli.shared import say

if TYPE_CHECKING:
    from signoff.api import Panel

Study = Annotated[Path, typer.Argument(metavar="STUDY", help="The file that `panel new` wrote.")]
Expert = Annotated[str, typer.Argument(metavar="EXPERT", help="The expert's name.")]
Url = Annotated[str | None, option("URL", "Where experts reach the server, if not directly.")]

app = typer.Typer(no_args_is_help=True, help="Run an expert panel on a model's explanations.")
app.command()(panel_new.new)


@app.command()
def serve(
    study: Study,
    host: o.Host = "127.0.0.1",
    port: o.Port = 8000,
    url: Url = None,
) -> None:
    """Serve the experts' pages and the coordinator's, and print their links."""
    need("serve")
    from signoff.web import pages
    from signoff.web.panel import panel_app

    panel = _open(study)
    listener, own = pages.listen(host, port)
    _say_links(panel, url or own)
    pages.run(panel_app(panel), listener)


@app.command()
def status(study: Study, json: o.Json = False) -> None:
    """Show each expert's progress, and what to do next."""
    panel = _open(study)
    say(panel.status().model_dump_json(indent=1) if json else repr(panel))


@app.command()
def link(study: Study, expert: Expert, url: Url = None) -> None:
    """Give an expert a new link, which ends their old one."""
    (panel := _open(study)).renew(expert)
    _say_links(panel, url)


@app.command()
def revoke(study: Study, expert: Expert) -> None:
    """End an expert's link. What they gave is kept."""
    _open(study).revoke(expert)
    say(f"The link of {expert!r} no longer works. `panel link` gives a new one.")


@app.command()
def recalibrate(study: Study) -> None:
    """Put another round of calibration before each expert's next step."""
    say(f"Calibration starts again for {counted(_open(study).recalibrate(), 'expert')}.")


@app.command()
def adjudicate(study: Study) -> None:
    """Start a Delphi round on tied and divided votes."""
    votes = _open(study).adjudicate()
    say(
        f"Experts can now look again at {counted(votes, 'vote')}." if votes else "No vote needs it."
    )


@app.command()
def rehearse(study: Study) -> None:
    """Let simulated experts answer all that is open, in a study made with --simulated."""
    (panel := _open(study)).rehearse()
    say(f"Simulated experts have answered. {_next(panel)}")


@app.command()
def export(
    study: Study,
    out: Annotated[Path, option("DIR", "Write the workbooks here.")],
    overwrite: o.Overwrite = False,
) -> None:
    """Write each expert's next xlsx workbook."""
    panel = _open(study)
    paths = panel.export_workbooks(out, overwrite=overwrite)
    for expert, path in paths.items():
        say(f"{expert}: {path}")
    say("Send each only to its expert. They hold patient data." if paths else _next(panel))


@app.command("import")
def import_(
    study: Study,
    files: Annotated[list[Path], typer.Argument(metavar="WORKBOOK...", help="Files or folders.")],
) -> None:
    """Lock the answers in filled workbooks."""
    panel = _open(study)
    locked, blank = panel.import_workbooks(files)
    say(
        f"Locked {counted(locked, 'step')}. Left blank, and asked again: {blank:,}.\n{_next(panel)}"
    )


@app.command()
def ratings(
    study: Study,
    out: Annotated[Path, option("FILE", "A .csv, .tsv, .parquet or .xlsx file.")],
    overwrite: o.Overwrite = False,
) -> None:
    """Write every expert's ratings as a plain table."""
    from signoff.tables.writing import writer_for

    check_free(out, overwrite=overwrite)
    table = _open(study).ratings()
    writer_for(out, all_text=False, sheet="ratings")([table])
    say(f"Wrote {counted(len(table), 'row')} to {out}. They hold outcomes: keep them from experts.")


app.command()(panel_score.score)


@app.command()
def policy() -> None:
    """Print an example policy, for a committee to start from."""
    from signoff.panel.policy import example_policy

    say(example_policy().rstrip())


@app.command()
def demo(
    out: Annotated[Path, option("DIR", "Where to write.")] = Path("signoff-panel-demo"),
    overwrite: o.Overwrite = False,
) -> None:
    """Run two studies with simulated experts: on ICU patients, and on device alerts."""
    from signoff.api import panel_demo

    for name, result in panel_demo(out, overwrite=overwrite).items():
        say(f"{result}\n\nReport: {(out / name / 'report.html').resolve()}\n\n")


def _open(study: Path) -> Panel:
    from signoff.api import open_panel

    return open_panel(study)


def _next(panel: Panel) -> str:
    from signoff.report.panel_progress import next_steps

    return " ".join(next_steps(panel.status()))


def _say_links(panel: Panel, url: str | None) -> None:
    from signoff.api.panels import USUAL_URL

    say(f"Coordinator: {panel.coordinator_link(url or USUAL_URL)}")
    for expert, address in panel.links(url or USUAL_URL).items():
        say(f"{expert}: {address}")
