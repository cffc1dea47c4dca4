"""What a rule decided of some rows, and the five columns that say so."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from signoff.base.arrays import BoolArray, IntArray
from signoff.gate.rule import Rule, Verdicts
from signoff.reliability.scores import Columns

ADDED = ("decision", "prediction", "confidence", "profile", "reason")
DECISIONS = ("accept", "caution", "review")


@dataclass(frozen=True)
class Decided:
    rule: Rule
    verdicts: Verdicts
    profile: IntArray  # into the rule's cautions; -1 where there is none
    covered: BoolArray  # the row is of the population that the certificate is about

    @classmethod
    def of(cls, rule: Rule, columns: Columns, outside: Mapping[str, BoolArray]) -> Decided:
        """`outside` says why some stays cannot be decided."""
        verdicts = rule.decide(columns)
        verdicts = verdicts.without(dict(outside)) if outside else verdicts
        covered = np.ones(len(verdicts.valid), bool)
        for rows in (*outside.values(), *rule.intake.excluded(columns).values()):
            covered &= ~rows
        return cls(rule, verdicts, rule.profiles(columns), covered)

    def __len__(self) -> int:
        return len(self.profile)

    def take(self, rows: slice) -> Decided:
        return Decided(self.rule, self.verdicts.take(rows), self.profile[rows], self.covered[rows])

    def held(self, why: str | None) -> Decided:
        """With every automatic row sent to review, if there is a reason to."""
        if why is None:
            return self
        return replace(self, verdicts=self.verdicts.reviewing({why: self.verdicts.automatic}))

    def frame(self) -> pl.DataFrame:
        verdicts = self.verdicts
        columns = {
            name: pl.Series([*names, None], dtype=pl.String).gather(codes)
            for name, (names, codes) in self._named().items()
        }
        prediction = pl.Series(verdicts.prediction.view(np.int8))
        columns["prediction"] = prediction.scatter(np.flatnonzero(~verdicts.valid), None)
        columns["confidence"] = pl.Series(verdicts.confidence, nan_to_null=True)
        return pl.DataFrame({name: columns[name] for name in ADDED})

    def records(self) -> list[dict[str, Any]]:
        """The same as plain values, a row at a time."""
        verdicts = self.verdicts
        columns: dict[str, Any] = {
            name: map([*names, None].__getitem__, codes.tolist())
            for name, (names, codes) in self._named().items()
        }
        pairs = zip(verdicts.prediction.tolist(), verdicts.valid.tolist(), strict=True)
        columns["prediction"] = [int(yes) if valid else None for yes, valid in pairs]
        columns["confidence"] = [c if c == c else None for c in verdicts.confidence.tolist()]
        rows = zip(*(columns[name] for name in ADDED), strict=True)
        return [dict(zip(ADDED, row, strict=True)) for row in rows]

    def _named(self) -> dict[str, tuple[Sequence[str], IntArray]]:
        verdicts, cautions = self.verdicts, self.rule.cautions
        warned = verdicts.automatic & (self.profile >= 0)
        return {
            "decision": (DECISIONS, np.where(verdicts.automatic, warned, 2)),
            "profile": ([str(caution.profile) for caution in cautions], self.profile),
            "reason": (
                [*verdicts.reasons, *(caution.reason for caution in cautions)],
                np.where(warned, len(verdicts.reasons) + self.profile, verdicts.reason),
            ),
        }
