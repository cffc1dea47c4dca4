"""`signoff.new_panel`, `signoff.open_panel`, and the study that they give."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from signoff.api.explaining import Explanations, earlier_run
from signoff.api.panel_scoring import File
from signoff.base.errors import InputError
from signoff.base.files import check_free
from signoff.base.options import checked
from signoff.panel import coordinating, workbooks
from signoff.panel.collecting import ratings_table
from signoff.panel.given import read_cutoffs, read_experts
from signoff.panel.making import Plan, make_study
from signoff.panel.material import Named, given
from signoff.panel.store import Study, is_study, new_token, write_study
from signoff.report.panel_progress import progress_summary
from signoff.studies.panels import simulate_experts, world_of
from signoff.tables.given import Label, Names, Pairs, names_in
from signoff.tables.reading import Table
from signoff.tables.sheet import Sheet

USUAL_URL = "http://127.0.0.1:8000"


class Panel(os.PathLike[str]):
    """A study, as its coordinator handles it. It can stand wherever its path does."""

    def __init__(self, path: File) -> None:
        self.study = Study(path)

    def __fspath__(self) -> str:
        return str(self.study.path)

    def __repr__(self) -> str:
        return progress_summary(self.study.design, self.status())

    def status(self) -> coordinating.Status:
        """Each expert's progress, the kappas so far, and what waits for adjudication."""
        return coordinating.read_status(self.study)

    def links(self, url: str = USUAL_URL) -> dict[str, str]:
        """The private link of each expert whose link is not revoked, on a server at `url`."""
        with self.study.transaction() as study:
            return {e.name: f"{url.rstrip('/')}/e/{e.token}" for e in study.experts() if e.token}

    def coordinator_link(self, url: str = USUAL_URL) -> str:
        return f"{url.rstrip('/')}/c/{self.study.coordinator}"

    def revoke(self, expert: str) -> None:
        """End an expert's link, and wait for them no longer. What they gave is kept."""
        with self.study.transaction(writing=True) as study:
            study.set_token(expert, None)

    def renew(self, expert: str) -> None:
        """Give an expert a new link in place of the old one. They go on where they were."""
        with self.study.transaction(writing=True) as study:
            study.set_token(expert, new_token())

    def recalibrate(self) -> int:
        """Start another round of calibration. Gives the number of experts who get it."""
        return coordinating.recalibrate(self.study)

    def adjudicate(self) -> int:
        """Start a Delphi round on tied and divided votes. Gives their number."""
        return coordinating.adjudicate(self.study)

    def rehearse(self) -> None:
        """Let simulated experts answer all that is open. Only in a study made as `simulated`."""
        if not self.study.design.simulated:
            raise InputError(
                "This study is for real experts. To rehearse, make another with --simulated."
            )
        rng = np.random.default_rng([self.study.design.seed, len(self.ratings())])
        simulate_experts(self.study, world_of(self.study), rng)

    def export_workbooks(self, folder: File, *, overwrite: bool = False) -> dict[str, Path]:
        """Write the next workbook of each expert who has something to do."""
        return workbooks.export_stage(self.study, Path(folder).expanduser(), overwrite=overwrite)

    def import_workbooks(self, files: File | Iterable[File]) -> tuple[int, int]:
        """Lock what is filled in. Gives how many steps were locked, and how many left blank."""
        several = [files] if isinstance(files, str | os.PathLike) else files
        paths = [
            each
            for path in (Path(file).expanduser() for file in several)
            for each in (sorted(path.glob("[!~.]*.[xX][lL][sS][xX]")) if path.is_dir() else [path])
        ]
        if not paths:
            raise InputError(
                "There is no xlsx workbook to import. Give the filled files, or their folder."
            )
        return workbooks.import_workbooks(self.study, paths)

    def ratings(self) -> pl.DataFrame:
        """Every rating of every round but calibration, as the table that `score_panel` takes."""
        with self.study.transaction() as study:
            return ratings_table(self.study, study.steps(), study.experts())


def open_panel(path: File) -> Panel:
    """Open a study that `new_panel` made."""
    return Panel(path)


def new_panel(
    table: Table,
    *,
    out: File,
    experts: Any,
    answer: str | None = None,
    options: Names = None,
    probability: str | None = None,
    threshold: float | None = None,
    text: Names = None,
    explanations: Explanations | File | None = None,
    methods: Names = None,
    outcome: str | None = None,
    positive: Label | None = None,
    negative: Label | None = None,
    patient: str | None = None,
    features: Names = None,
    ignore: Names = None,
    dictionary: Table = None,
    by: Names = None,
    stratify: str | None = None,
    cases: int = 50,
    retest: int | None = None,
    calibration: int = 6,
    reference: Table = None,
    aside: float | None = None,
    cutoff: Pairs = None,
    dimensions: bool = False,
    question: str | None = None,
    title: str | None = None,
    simulated: bool = False,
    seed: int = 0,
    encoding: str | None = None,
    sheet: str | None = None,
    overwrite: bool = False,
) -> Panel:
    """Make a blinded study in the file `out`. It holds patient data.

    Parameters
    ----------
    table : a row for each case. To certify later, give the table that will be certified.
    experts : a mapping from name to discipline, 'NAME=DISCIPLINE' texts, or a table of the two.
    answer, options : the column of the AI's answers, and all that an expert may choose from.
    probability, threshold : or the AI's probability, and from where its answer is yes.
    text : columns of anyone's explanations. Each is one method.
    explanations, methods : or what `explain` gave; and which of 'text' (the default),
        'attributions' and 'counterfactual' to show.
    outcome : what happened, which experts never see; 'none' if the table has no such column.
    features, ignore, dictionary : what experts see, what they do not, and labels and units.
    by : columns of groups to compare. By default those of sex, race and age.
    stratify : draw equally from each value of this column. Scores are weighted back.
    cases, retest, calibration : how many are rated, repeated, and used in a round of practice.
    reference : the committee's own practice cases, each with an `explanation` and a `rationale`.
    aside : the share of patients to draw from, who then stay out of the certificate's test.
    cutoff : the lowest rating that is a yes: 4, or a number for each part of the rubric.
    dimensions : also ask for the seven ratings of Yu et al.
    simulated : the ratings will not be people's. Every report and gate then says so.
    overwrite : replace `out`, if it is a study that holds no answers.
    """
    path = Path(out).expanduser()
    check_free(path, overwrite=overwrite)
    if path.exists():
        if not is_study(path):
            raise InputError(f"{path} is not a study, so it is not replaced. Choose another --out.")
        with (old := Study(path)).transaction() as study:
            if not old.design.simulated and any(s.response is not None for s in study.steps()):
                raise InputError(f"{path} holds experts' answers. Choose another --out.")
    named = checked(
        Named,
        answer=answer,
        options=_parted(options),
        probability=probability,
        threshold=threshold,
        outcome=outcome,
        positive=None if positive is None else str(positive),
        negative=None if negative is None else str(negative),
        patient=patient,
        text=names_in(text) or (),
        methods=_parted(methods),
        features=names_in(features),
        ignore=names_in(ignore) or (),
        by=names_in(by),
        stratify=stratify,
        seed=seed,
    )
    plan = checked(
        Plan,
        cases=cases,
        retest=retest,
        calibration=calibration,
        aside=aside,
        cutoffs=read_cutoffs(cutoff),
        dimensions=dimensions,
        question=question,
        title=title,
        simulated=simulated,
    )
    people, earlier = read_experts(experts), earlier_run(explanations)
    rows = Sheet.read(
        table, [*filter(None, [answer, probability, given(outcome)])], encoding, sheet
    )
    own = None if reference is None else Sheet.read(reference, ["rationale"], encoding, None)
    write_study(path, make_study(rows, named, plan, people, earlier, dictionary, own))
    return Panel(path)


def _parted(names: Names) -> list[str] | None:
    """One text is a list with commas. In a list of several, a comma is part of its name."""
    found = names_in(names)
    return [part.strip() for part in found[0].split(",")] if found and len(found) == 1 else found
