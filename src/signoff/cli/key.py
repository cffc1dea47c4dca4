"""`signoff key`: who may call the service."""

from typing import Annotated

import typer

from signoff.cli import options as o
from signoff.cli.options import option
from signoff.cli.shared import opened_log, say

app = typer.Typer(no_args_is_help=True, help="Make and revoke keys for the service.")


@app.command()
def new(
    role: Annotated[str, option("decide|review|admin", "What it may do.")],
    db: o.Db = o.USUAL_DB,
    name: Annotated[str | None, option("TEXT", "Whose it is. The log names this.")] = None,
    who: o.Who = None,
) -> None:
    """Print a new key. It cannot be shown again."""
    with opened_log(db, create=True) as log:
        say(log.new_key(role, name=name, who=who))


@app.command("list")
def list_(db: o.Db = o.USUAL_DB) -> None:
    """Show the names of the working keys."""
    with opened_log(db) as log:
        lines = (f"{key.created.date()}  {key.role:<6}  {key.name}" for key in log.list_keys())
        say("\n".join(lines) or "There is no key.")


@app.command()
def revoke(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Its name, or the key itself.")],
    db: o.Db = o.USUAL_DB,
    who: o.Who = None,
) -> None:
    """End a key, at once and in every server."""
    with opened_log(db) as log:
        say(f"Revoked {log.revoke_key(name, who=who).name!r}.")
