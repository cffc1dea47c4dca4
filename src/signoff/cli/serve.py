"""`signoff serve`."""

import gc
from typing import Annotated

import typer

from signoff.base.errors import InputError
from signoff.base.extras import need
from signoff.cli import options as o
from signoff.cli.gate import say_state
from signoff.cli.shared import say


def serve(
    gate: o.GateArgument = None,
    db: Annotated[str, o.DB] = o.USUAL_DB,
    host: o.Host = "127.0.0.1",
    port: o.Port = 8000,
    shadow: Annotated[bool, typer.Option("--shadow", help="Start in shadow mode.")] = False,
    follow_up: o.FollowUp = None,
    audit: o.Audit = None,
    horizon: o.Horizon = None,
    false_alarm: o.FalseAlarm = None,
    on_alarm: o.OnAlarm = None,
    who: o.Who = None,
) -> None:
    """Serve a gate's decisions, with a log, a monitor and a dashboard."""
    need("serve")
    from signoff import api
    from signoff.web import pages
    from signoff.web.service import service_app

    loaded = api.load_gate(gate) if gate else None
    listener, url = pages.listen(host, port)
    log = api.open_log(db, create=loaded is not None)
    watch = {"follow_up": follow_up, "audit": audit, "horizon": horizon}
    watch |= {"false_alarm": false_alarm, "on_alarm": on_alarm}
    log.start(loaded, shadow=shadow, who=who, **watch)
    if loaded and loaded.checksum != log.status().gate:
        say(f"{gate} was replaced in this log. To bring it back, run `signoff gate deploy`.")
    if not log.status().gate:
        raise InputError("The log has no gate yet. Give one.")
    app = service_app(log)
    say(f"Serving on {url}")
    say_state(log, in_full=True)
    if not log.list_keys():
        say("There is no key yet. Make one with `signoff key new --db ... --role decide`.")
    gc.freeze()
    pages.run(app, listener)
