"""`signoff.open_log`, and all that is done with a log but monitoring it."""

import getpass
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import polars as pl

from signoff.base.errors import InputError
from signoff.base.files import check_free
from signoff.gate.batch import Added, Job, Tally, decide_file, decide_table
from signoff.gate.gate import Gate, load_gate
from signoff.live import chain, control, feedback, reading
from signoff.live.deciding import logged_batches
from signoff.live.state import Key, Running
from signoff.live.store import Store, milliseconds_now
from signoff.live.watching import Watcher
from signoff.tables.cells import MISSING, as_text
from signoff.tables.names import find_columns
from signoff.tables.reading import Table
from signoff.tables.roles import Roles
from signoff.tables.sheet import Sheet
from signoff.tables.source import Progress, no_progress
from signoff.tables.times import duration, time_of
from signoff.tables.writing import writer_for

File = str | os.PathLike[str]


class Log:
    """A gate's append-only log. `who` is by default the user of this process."""

    def __init__(self, db: File, *, create: bool = True) -> None:
        self.store = Store(db, create=create)
        self._watcher = Watcher(self.store)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Log {self.store.database.name}>"

    def close(self) -> None:
        self.store.database.close()

    def status(self) -> Running:
        """Which gate runs, how, and the head of the log."""
        return self.store.state().running

    def deploy(self, gate: Gate | File, *, why: str, who: str | None = None) -> None:
        """Let a gate take over, in every server. A suspension stays."""
        gate = gate if isinstance(gate, Gate) else load_gate(gate)
        if control.short_name(gate) in self.store.state().gates:  # it may have failed meanwhile
            self._watcher.look()
        with self.store.writing() as log:
            control.deploy(log, gate, _named(who), why)

    def start(self, gate: Gate | None, *, shadow: bool, who: str | None, **watch: Any) -> None:
        """What a server does first. A gate that another has replaced does not come back by that."""
        with self.store.writing() as log:
            who = _named(who)
            if shadow:
                control.switch(log, "shadow", who, "A server was started so.")
            if gate is not None and control.short_name(gate) not in log.state.gates:
                control.deploy(log, gate, who, "A server was started with it.")
            control.set_watch(log, who, watch)

    def suspend(self, *, why: str, who: str | None = None) -> None:
        """Send every decision to review, until the gate is resumed."""
        self._switch("suspend", why, who)

    def resume(self, *, why: str, who: str | None = None) -> None:
        """End a suspension. After an alarm, the tests start anew with the next decision."""
        self._switch("resume", why, who)

    def shadow(self, *, why: str, who: str | None = None) -> None:
        """Send every decision to review, and record what the gate would have done."""
        self._switch("shadow", why, who)

    def go_live(self, *, why: str, who: str | None = None) -> None:
        """End shadow mode."""
        self._switch("live", why, who)

    def set_monitor(self, *, who: str | None = None, **settings: Any) -> None:
        """Any of `follow_up`, `audit`, `horizon`, `false_alarm` and `on_alarm`."""
        with self.store.writing() as log:
            control.set_watch(log, _named(who), settings)

    def new_key(self, role: str, *, name: str | None = None, who: str | None = None) -> str:
        """A key for the service. Only its hash is kept, so it cannot be shown again."""
        with self.store.writing() as log:
            return control.new_key(log, _named(who), role, name)

    def revoke_key(self, name: str, *, who: str | None = None) -> Key:
        with self.store.writing() as log:
            return control.revoke_key(log, _named(who), name)

    def list_keys(self) -> list[Key]:
        return list(self.store.state().keys.values())

    def decide(self, gate: Gate, table: Table, *, who: str | None = None, **options: Any) -> Any:
        """As `gate.decide`, logged and obeying the mode. It also adds `id` and `audit`."""
        job = gate.job(table, **options)
        return decide_table(job, self._logged(gate, job, who, no_progress))

    def decide_file(
        self,
        gate: Gate,
        table: Table,
        out: File,
        *,
        overwrite: bool = False,
        who: str | None = None,
        progress: Progress = no_progress,
        **options: Any,
    ) -> Tally:
        """The same for `gate.decide_file`."""
        job = gate.job(table, **options)
        return decide_file(job, self._logged(gate, job, who, progress), Path(out), overwrite)

    def add_outcomes(
        self,
        table: Table,
        *,
        outcome: str | None = None,
        who: str | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
    ) -> feedback.Taken:
        """From a mapping of ids to outcomes, or a table with `id`. The monitor then looks."""
        state = self.store.state()
        roles = state.gates[state.gate].provenance.roles if state.gate else Roles()
        stays = roles.intake.stays  # with a window, the gate's own column holds later events too
        own = None if stays and stays.window else roles.outcome
        given = _labelled(table, [outcome] if outcome else ["outcome", own or ""], encoding, sheet)
        taken = feedback.add_feedback(self.store, "outcome", _named(who), given)
        self._watcher.look()
        return taken

    def add_reviews(
        self,
        table: Table,
        *,
        answer: str = "answer",
        who: str | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
    ) -> feedback.Taken:
        """The same for reviewers' answers."""
        given = _labelled(table, [answer], encoding, sheet)
        return feedback.add_feedback(self.store, "review", _named(who), given)

    def queue(self, *, after: str | None = None, limit: int = 100) -> list[feedback.Waiting]:
        """The oldest decisions that wait for a reviewer, after the one with this id."""
        return feedback.queue(self.store, after, limit)

    def verify(
        self, head: str | None = None, *, progress: Progress = no_progress
    ) -> chain.Verified:
        """Check the whole chain. A `head` or an id that was kept elsewhere must be in it."""
        return chain.verify(self.store.pages(progress), head)

    def export(
        self,
        out: File,
        *,
        since: str | None = None,
        due: bool = False,
        sample: int | None = None,
        seed: int = 0,
        overwrite: bool = False,
        progress: Progress = no_progress,
    ) -> int:
        """Write a row for each decision, and give their number.

        `since` is a time in UTC. `due` keeps those whose outcome is overdue, and `sample` so many
        at random, as for a periodic panel.
        """
        path, state = Path(out).expanduser(), self.store.state()
        write = writer_for(path, all_text=True)
        check_free(path, overwrite=overwrite)
        if (
            path.exists()
            and not self.store.database.postgres
            and path.samefile(self.store.database.name)
        ):
            raise InputError("--out is the log itself. Write to another file.")
        if sample is not None and not (0 < sample <= 1_000_000 and seed >= 0):
            raise InputError("--sample must be from 1 to 1,000,000, and --seed 0 or more.")
        first, wanted, rows = 1, pl.lit(True), []
        if since is not None:
            first = reading.last_by(self.store, time_of("--since", since) - 1, state.seq) + 1
        if due:
            waits = {n: duration(state.watch.follow_up_of(g)) for n, g in state.gates.items()}
            ripe = (
                pl.col("time") + pl.col("gate").replace_strict(waits, default=0)
                <= milliseconds_now()
            )
            wanted = pl.col("audit") & pl.col("outcome").is_null() & ripe
        frames = reading.exported(self.store, state, first, wanted, progress)
        frames = frames if sample is None else iter([reading.sampled(frames, sample, seed)])
        write(rows.append(len(frame)) or frame for frame in frames)  # type: ignore[func-returns-value]
        return sum(rows)

    def _switch(self, kind: str, why: str, who: str | None) -> None:
        with self.store.writing() as log:
            control.switch(log, kind, _named(who), why)

    def _logged(self, gate: Gate, job: Job, who: str | None, progress: Progress) -> Added:
        if self.store.state().gate:  # follow-up times may have ended since the last run
            self._watcher.look(progress)
        yield from logged_batches(self.store, gate, _named(who), job, progress)


def open_log(db: File, *, create: bool = True) -> Log:
    """Open a log in a SQLite file or at a PostgreSQL URL, or start one."""
    return Log(db, create=create)


def _named(who: str | None) -> str:
    if who is not None:
        return control.checked_name(who, most=250)
    try:
        return getpass.getuser()
    except OSError, KeyError:
        raise InputError("This process has no user name for the log. Give --who.") from None


def _labelled(
    table: Table, names: list[str], encoding: str | None, sheet: str | None
) -> list[tuple[str, Any]]:
    """Ids with their labels. In a table a blank is not known yet, and is passed over."""
    if isinstance(table, Mapping):
        return list(table.items())
    rows = Sheet.read(table, ["id", *names], encoding, sheet)
    filled = [n for n in names if rows.own(n) and not rows.column(n).empty.all()] or names[:1]
    if len({*map(rows.own, filled)}) > 1:
        raise InputError(
            f"Both {filled[0]!r} and {filled[1]!r} hold outcomes. Choose with --outcome."
        )
    ids, labels = (
        as_text(rows.frame[n]) for n in find_columns(["id", filled[0]], rows.frame.columns)
    )
    known = pl.Series(~rows.column(filled[0], MISSING - {"none"}).empty)
    return list(zip(ids.fill_null("").filter(known), labels.filter(known), strict=True))
