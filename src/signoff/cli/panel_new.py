"""`signoff panel new`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from signoff.cli import options as o
from signoff.cli.options import option
from signoff.cli.shared import chosen_options, say

_SEVERAL = "Repeat it, or use commas."


def new(
    context: typer.Context,
    table: o.TableArgument,
    out: Annotated[Path, option("FILE", "The study to write, such as study.sqlite.")],
    experts: Annotated[
        list[str], option("NAME=DISCIPLINE", f"{_SEVERAL} Or a file with those two columns.")
    ],
    answer: Annotated[str | None, option("COLUMN", "The AI's answer.")] = None,
    options: Annotated[
        list[str] | None, option("LABEL", f"All the answers to choose from. {_SEVERAL}")
    ] = None,
    probability: o.Probability = None,
    threshold: Annotated[float | None, option("NUMBER", "The answer is yes from this up.")] = None,
    text: Annotated[list[str] | None, option("COLUMN", f"One method's texts. {_SEVERAL}")] = None,
    explanations: o.Explanations = None,
    methods: Annotated[
        list[str] | None, option("NAME", "Of --explanations: text, attributions, counterfactual.")
    ] = None,
    outcome: Annotated[str | None, option("COLUMN", "What happened, to hide; or 'none'.")] = None,
    positive: o.Positive = None,
    negative: o.Negative = None,
    patient: o.Patient = None,
    features: Annotated[list[str] | None, option("COLUMN", f"Show these alone. {_SEVERAL}")] = None,
    ignore: o.Ignore = None,
    dictionary: o.Dictionary = None,
    by: o.By = None,
    stratify: Annotated[str | None, option("COLUMN", "Draw equally from each value.")] = None,
    cases: Annotated[int, option("NUMBER", "How many to rate.")] = 50,
    retest: Annotated[int | None, option("NUMBER", "How many come twice. By default 5.")] = None,
    calibration: Annotated[int, option("NUMBER", "Practice cases in a round.")] = 6,
    reference: Annotated[Path | None, option("FILE", "Your own practice cases.")] = None,
    aside: Annotated[
        float | None, option("SHARE", "Of the patients, to draw from. By default 0.2 or more.")
    ] = None,
    cutoff: Annotated[
        list[str] | None, option("[PART=]2..5", "The lowest rating that is a yes. By default 4.")
    ] = None,
    dimensions: Annotated[
        bool, typer.Option("--dimensions", help="Also ask for the seven ratings of Yu et al.")
    ] = False,
    question: Annotated[str | None, option("TEXT", "What the experts are asked.")] = None,
    simulated: Annotated[
        bool, typer.Option("--simulated", help="Mark a rehearsal, which no expert will rate.")
    ] = False,
    seed: Annotated[int, option("NUMBER", "Decides who is set aside and drawn.")] = 0,
    title: o.Title = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Make a blinded study from a table of cases, answers and explanations."""
    from signoff import api

    panel, file = api.new_panel(**chosen_options(context)), shlex.quote(str(out))
    say(f"{panel}\n\nWrote {out}. It holds patient data and the links. Run it with one of:")
    say(f"  signoff panel serve {file}\n  signoff panel export {file} --out workbooks")
