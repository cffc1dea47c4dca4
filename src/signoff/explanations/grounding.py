"""Whether what a text says is true of the patient's row and of the model."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from signoff.base.arrays import FloatArray
from signoff.explanations.claims import Amount, Claims, Mention, Reader
from signoff.explanations.dictionary import Entry
from signoff.explanations.features import Feature
from signoff.explanations.lexicon import Lexicon
from signoff.explanations.texts import NO_BODY, degrees, off_scale, value_of

Kind = Literal["number", "unit", "level", "missing", "direction"]


@dataclass(frozen=True)
class Facts:
    """What is known of one patient. Any but the row may be unknown."""

    row: FloatArray
    probability: float = math.nan
    attributions: FloatArray | None = None
    changes: Mapping[int, float] | None = None


@dataclass(frozen=True)
class Verdict:
    """One claim that could be checked. It is true if there is no `fault`."""

    kind: Kind
    fault: str | None


@dataclass(frozen=True)
class Grounded:
    claims: Claims
    verdicts: list[list[Verdict]]  # for each mention
    others: list[Verdict]  # on the risk, and on numbers of no known finding

    @property
    def checked(self) -> list[Verdict]:
        return [*self.others, *(each for verdicts in self.verdicts for each in verdicts)]


class Checker:
    def __init__(self, features: Sequence[Feature], lexicon: Lexicon) -> None:
        self._features, self._reader = features, Reader(features, lexicon)
        self._units = {_bare(unit): _bare(same[0]) for same in lexicon.units.same for unit in same}

    def check(self, text: str, facts: Facts) -> Grounded:
        claims = self._reader.read(text)
        others = [
            _verdict(
                "number", each.fits(100 * facts.probability), f"the risk is {facts.probability:.1%}"
            )
            for each in claims.risks
            if not math.isnan(facts.probability)
        ]
        others += [
            Verdict("unit", f"{each.text} {each.unit} is no body's temperature")
            for each in claims.strays
            if degrees(each.unit) == "c"
            and each.text.replace(".", "").isdigit()
            and float(each.text) > NO_BODY
        ]
        return Grounded(claims, [self._judge(each, facts) for each in claims.mentions], others)

    def _judge(self, mention: Mention, facts: Facts) -> list[Verdict]:
        """If a name fits several columns, the text has the benefit of the doubt."""
        each = [list(self._verdicts(mention, at, facts)) for at in mention.columns]
        return min(each, key=lambda found: (sum(v.fault is not None for v in found), -len(found)))

    def _verdicts(self, said: Mention, at: int, facts: Facts) -> Iterator[Verdict]:
        feature, value = self._features[at], float(facts.row[at])
        label = feature.entry.label
        truth = f"{label} is {'not that' if feature.hidden else value_of(feature, value)}"
        if said.hypothetical:
            if facts.changes is not None and (said.amount or said.category):
                options = [
                    list(self._values(said, at, v, truth))
                    for v in (facts.changes.get(at, value), value)
                ]
                best = min(options, key=lambda found: sum(each.fault is not None for each in found))
                for each in best:
                    yield Verdict(each.kind, each.fault and f"no such change of {label} was found")
            return
        if said.missing:
            yield _verdict("missing", math.isnan(value) != said.denied, truth)
        elif feature.flag and (said.denied or said.affirmed) and not math.isnan(value):
            yield _verdict("number", value == said.affirmed, truth)
        share = np.nan if facts.attributions is None else facts.attributions[at]
        if not (said.amount and _is_attribution(said.amount, share)):
            yield from self._values(said, at, value, truth)
        if said.level and math.isnan(value) and not said.denied:
            yield Verdict("level", truth)
        elif said.level and (level := self._level(said, at, value)):
            yield _verdict(
                "level", (level == said.level) != said.denied, f"{truth}, which is {level}"
            )
        if (
            said.direction
            and facts.attributions is not None
            and not np.isnan(push := facts.attributions[at])
        ):
            does = "raises" if push > 0 else "lowers" if push < 0 else "does not change"
            yield _verdict("direction", push * said.direction > 0, f"{label} {does} the risk")

    def _values(self, said: Mention, at: int, value: float, truth: str) -> Iterator[Verdict]:
        feature = self._features[at]
        if said.category is not None:
            own = "" if math.isnan(value) else value_of(feature, value)
            yield _verdict("number", said.category.lower().split() == own.lower().split(), truth)
        if (amount := said.amount) is None or feature.levels is not None:
            return
        unit = self._unit_of(at, value)
        if amount.unit and off_scale(
            amount.unit, float(amount.text.replace(",", "").replace("\u2212", "-"))
        ):
            yield Verdict("unit", f"{amount.text} {amount.unit} is no body's temperature")
        elif amount.unit and degrees(amount.unit) and degrees(unit):
            yield _verdict("number", amount.fits(_converted(value, unit, amount.unit)), truth)
        elif amount.unit and unit and self._unit(amount.unit) != self._unit(unit):
            # In another unit the same number is surely wrong. Another may be a true conversion.
            if amount.fits(value) and not amount.side:
                yield Verdict("unit", truth)
        else:
            yield _verdict("number", _fits(amount, value), truth)

    def _level(self, said: Mention, at: int, value: float) -> str | None:
        entry, finding = self._features[at].entry, self._reader.findings[at]
        if math.isnan(value) or self._features[at].levels is not None:
            return None
        unit = self._unit_of(at, value)
        if entry.level(value) is not None:
            return entry.level(_converted(value, unit, entry.unit))
        if finding is None or (
            unit and not degrees(unit) and self._unit(unit) != self._unit(finding.unit)
        ):
            return None
        usual = Entry(column="", label="", low=finding.low, high=finding.high)
        level = usual.level(_converted(value, unit, finding.unit))
        # Without the hospital's own range, only a word such as 'fever' is definite enough.
        return level if said.term else None

    def _unit_of(self, at: int, value: float) -> str | None:
        """A temperature's scale is told by its value."""
        unit, finding = self._features[at].entry.unit, self._reader.findings[at]
        if degrees(unit or (finding.unit if finding else None)):
            return "°F" if value > NO_BODY else "°C"
        return unit

    def _unit(self, unit: str) -> str:
        return self._units.get(_bare(unit), _bare(unit))


def _bare(unit: str) -> str:
    return "".join(unit.lower().split())


def _is_attribution(amount: Amount, share: float) -> bool:
    """As in 'temperature (-0.10)'."""
    return not amount.unit and not amount.side and "." in amount.text and amount.fits(share)


def _fits(amount: Amount, value: float) -> bool:
    return amount.fits(value) or (
        amount.unit == "%" and 0 <= value <= 1 and amount.fits(100 * value)
    )


def _converted(value: float, unit: str | None, wanted: str | None) -> float:
    scales = degrees(unit), degrees(wanted)
    return {("c", "f"): value * 1.8 + 32, ("f", "c"): (value - 32) / 1.8}.get(scales, value)  # type: ignore[arg-type]


def _verdict(kind: Kind, true: bool, truth: str) -> Verdict:
    return Verdict(kind, None if true else truth)
