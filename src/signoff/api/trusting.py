"""`signoff.trust` and its result."""

import os
from dataclasses import dataclass
from typing import Any

import polars as pl

from signoff.api.explaining import Explanations, earlier_run
from signoff.api.inputs import configurable
from signoff.api.outputs import Reported
from signoff.base.errors import InputError
from signoff.base.extras import need
from signoff.base.options import checked
from signoff.explanations.explaining import ExplainOptions
from signoff.explanations.gathering import gather_texts
from signoff.explanations.lexicon import File, Guidelines, Lexicon, read_data
from signoff.explanations.rule import TrustRule
from signoff.explanations.scoring import Trust, score_texts
from signoff.explanations.semantic import MINILM, load_embedder
from signoff.explanations.subject import Asked
from signoff.explanations.trusting import analyse, scored_table
from signoff.report.trust_summary import trust_summary
from signoff.tables.given import Label, Names, names_in
from signoff.tables.reading import Table, is_pandas
from signoff.tables.roles import Roles
from signoff.tables.sheet import Sheet
from signoff.tables.source import Progress, no_progress
from signoff.tables.writing import with_numbers

SCORES_FILE = "scores.csv"


@dataclass(frozen=True, repr=False)
class TrustAnalysis(Reported):
    """Scored explanations, and the trust rule's analyses. They hold patient data."""

    FILES = (SCORES_FILE, *Reported.FILES)

    results: Trust
    scores: pl.DataFrame
    pandas: bool

    @property
    def table(self) -> Any:
        """The table with C, E, S, T, their parts, and the faults of each text."""
        return self.scores.to_pandas() if self.pandas else self.scores

    def to_html(self) -> str:
        from signoff.report.page import render_trust

        return render_trust(self.results)

    def texts(self) -> tuple[str, ...]:
        return self.scores.write_csv(), *super().texts()

    def __repr__(self) -> str:
        return trust_summary(self.results)


@configurable
def trust(
    table: Table = None,
    *,
    text: str | None = None,
    explanations: Explanations | File = None,
    probability: str | None = None,
    outcome: str | None = None,
    attributions: Table = None,
    model: Any = None,
    reference: Table = None,
    dictionary: Table = None,
    features: Names = None,
    ignore: Names = None,
    positive: Label | None = None,
    negative: Label | None = None,
    patient: str | None = None,
    threshold: float | None = None,
    alpha: float = 0.60,
    beta: float = 0.24,
    gamma: float = 0.16,
    theta: float = 0.5,
    kappa: float = 0.2,
    embedder: str | os.PathLike[str] = MINILM,
    lexicon: File = None,
    guidelines: File = None,
    seed: int = 0,
    title: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    config: str | os.PathLike[str] | None = None,
    progress: Progress = no_progress,
) -> TrustAnalysis:
    """Check explanations against their patients, score them, and analyse the trust rule.

    E and S are not validated against clinicians, and the rule has no error guarantee.

    Parameters
    ----------
    table : patients, with the features that the texts speak of.
    text, explanations : a column of anyone's texts; or what `explain` gave, or its folder.
    probability, outcome : with the first, the rule is analysed; with both, against errors too.
    attributions, model : for a column of texts, either lets directions be checked. Attributions
        have a column for each feature and a row for each patient. A model also gives E's fidelity.
    alpha, beta, gamma, theta, kappa : those of the `TrustRule`.
    embedder : 'all-MiniLM-L6-v2', or a folder that holds it.
    lexicon, guidelines : TOML files in place of those that come with signoff.

    Examples
    --------
    >>> table = pl.DataFrame({"temperature": [36.8], "why": ["High risk, because of fever."]})
    >>> trust(table, text="why").table["faults"][0]
    'temperature is 36.8, which is normal'
    """
    need("explain")
    if (text is None) == (explanations is None):
        raise InputError("Give either a column of texts with --text, or --explanations.")
    rule, earlier = TrustRule(alpha, beta, gamma, theta, kappa), earlier_run(explanations)
    if threshold is None:
        threshold = earlier.results.options.threshold if earlier else 0.5
    options = checked(ExplainOptions, threshold=threshold, samples=5000, min_fidelity=0, seed=seed)
    words, statements = read_data(Lexicon, lexicon), read_data(Guidelines, guidelines)
    labels = {"positive": positive, "negative": negative}
    labels = {name: None if label is None else str(label) for name, label in labels.items()}
    roles = checked(Roles, outcome=outcome, probability=probability, patient=patient, **labels)
    others = [*filter(None, [text, outcome]), *(names_in(ignore) or ())]
    asked = Asked(
        model, probability, roles.positive, patient, names_in(features), others, (), dictionary
    )
    patients = Sheet.read(table, [*filter(None, [text, outcome, probability])], encoding, sheet)
    shares = None if attributions is None else Sheet.read(attributions, [], encoding, None)
    typical = None if reference is None else Sheet.read(reference, [], encoding, None)

    given = gather_texts(patients, text, earlier, shares, typical, asked, options, progress)
    scores = score_texts(given, load_embedder(str(embedder)), words, statements, progress)
    if earlier and 2 * sum(map(bool, scores.faults)) > max(len(given.texts), 10):
        raise InputError("Most texts are not of these rows. Give the table as it was explained.")
    progress("Analysing", 0.0)
    sources = tuple(dict.fromkeys(each.source for each in statements.guidelines))
    results = analyse(patients, given, scores, roles, rule, options, sources, title)
    frame = with_numbers(patients.frame) if patients.all_text else patients.frame
    added = scored_table(
        frame, given, scores, rule, options.threshold, text is None, probability is None
    )
    return TrustAnalysis(results, added, is_pandas(table))
