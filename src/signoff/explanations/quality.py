"""E, the explainability score of Yu et al. (section 2.3), from its six parts.

Credit goes only to true statements about the findings that matter, each once. So a text gains
nothing from irrelevant features, repeats or boilerplate.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from signoff.explanations.features import Feature
from signoff.explanations.grounding import Facts, Grounded
from signoff.explanations.lexicon import Lexicon, any_of
from signoff.tables.names import words_in

E_WEIGHTS = {
    "evidence": 0.25,
    "coherence": 0.20,
    "specificity": 0.20,
    "conciseness": 0.15,
    "counterfactual": 0.10,
    "fidelity": 0.10,
}

_FULL_COSINE = 0.3
_DRIVERS = 5
_OPTIMAL_CAUSES = 2
_FULL_CATEGORIES = 4
_WORD = re.compile(r"[^\W\d_]+")


def conciseness(words: int) -> float:
    """
    >>> [round(conciseness(words), 3) for words in (9, 10, 80, 81)]
    [0.35, 1.0, 1.0, 0.078]
    """
    return 1.0 if 10 <= words <= 80 else math.exp(-0.05 * abs(words - 30))


class Quality:
    def __init__(self, features: Sequence[Feature], lexicon: Lexicon) -> None:
        words = lexicon.words
        self._causal, self._uncertain = (
            re.compile(any_of(each), re.IGNORECASE) for each in (words.causal, words.uncertain)
        )
        self._stop = {word.lower() for word in words.stop}
        self._shown = np.array([not feature.hidden for feature in features], bool)
        # Document frequencies come from the features' labels, so no other text changes a score.
        labels = [set(_WORD.findall(feature.entry.label.lower())) for feature in features]
        self._frequency, self._documents = Counter(w for each in labels for w in each), len(labels)
        self._categories = []
        for feature in features:
            names = f" {' '.join(words_in(f'{feature.entry.column} {feature.entry.label}'))} "
            self._categories.append(
                {
                    category
                    for category, keywords in lexicon.categories.items()
                    if any(f" {' '.join(words_in(keyword))} " in names for keyword in keywords)
                }
            )

    def parts(self, text: str, grounded: Grounded, facts: Facts, fidelity: float) -> list[float]:
        """In the order of `E_WEIGHTS`."""
        drivers = self._drivers(facts)
        relevant = drivers | set(facts.changes or ())
        terms: set[tuple[int, str]] = set()  # a driver that is named, and one whose value is given
        kinds: set[str] = set()
        cited: dict[int, set[int]] = {}  # each clause's relevant findings
        rest, place = [], 0
        leads = []  # the words beside each of those, and all before it in its clause
        for said, verdicts in zip(grounded.claims.mentions, grounded.verdicts, strict=True):
            own = next((at for at in said.columns if at in relevant), None)
            if own is None or any(each.fault for each in verdicts):
                continue
            rest.append(text[place : said.start])
            place, before = said.end, text[grounded.claims.starts[said.clause] : said.start]
            after = " ".join(re.split(r"[,.;]", text[place : place + 60])[0].split()[:2])
            leads.append((f"{' '.join(before.split()[-5:])} | {after}", f"{before} | {after}"))
            cited.setdefault(said.clause, set()).add(own)
            if own in drivers and not said.hypothetical:
                true = {each.kind for each in verdicts} & {"number", "missing", "level"}
                terms |= {(own, "name"), *([(own, "value")] * bool(true - {"level"}))}
                kinds |= self._categories[own] | (true - {"missing"})
        others = set(_WORD.findall(" ".join([*rest, text[place:]]).lower())) - self._stop
        causes = {each.lower() for lead in leads for each in self._causal.findall(lead[0])}
        findings = len({at for each in cited.values() for at in each})
        words = text.lower().split()
        return [
            min(self._cosine(len(terms), others, len(drivers)) / _FULL_COSINE, 1),
            min(len(causes), findings, _OPTIMAL_CAUSES) / _OPTIMAL_CAUSES,
            min(len(kinds) / _FULL_CATEGORIES, 1),
            conciseness(len(words) if len({*words}) >= 10 else len({*words})),
            float(any(self._uncertain.search(lead[1]) for lead in leads)),
            fidelity if terms else 0.0,
        ]

    def _drivers(self, facts: Facts) -> set[int]:
        """Those with the largest attributions or, with none known, all that were recorded."""
        if facts.attributions is None:
            return set(np.flatnonzero(self._shown & ~np.isnan(facts.row)).tolist())
        size = np.nan_to_num(np.abs(facts.attributions)) * self._shown
        return {at for at in np.argsort(-size, kind="stable")[:_DRIVERS].tolist() if size[at]}

    def _cosine(self, shared: int, others: set[str], drivers: int) -> float:
        """Of TF-IDF vectors in which a term counts once. A finding is a term of one document."""

        def idf(frequency: int) -> float:
            return 1 + math.log((1 + self._documents) / (1 + frequency))

        ours = shared + sum((idf(self._frequency[word]) / idf(1)) ** 2 for word in sorted(others))
        return shared / math.sqrt(ours * 2 * drivers) if shared else 0.0
