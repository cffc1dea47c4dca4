"""Reading what a text says of a patient: values, units, levels, gaps and directions.

It reads plain clinical English by pattern. What it cannot read, it passes over.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from signoff.explanations.features import Feature
from signoff.explanations.lexicon import Finding, Lexicon, any_of
from signoff.tables.names import words_in

_NUMBER = r"[-\u2212]?(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d*\.?\d+)"
_ABOVE, _BELOW = r">=?|≥|above|over|greater than|at least", r"<=?|≤|below|under|less than|at most"
_AMOUNT = rf"(?:(?P<above>{_ABOVE})|(?P<below>{_BELOW}))?\s*(?P<number>{_NUMBER})"
_LINK = re.compile(
    r"\s*(?:[:=()]|(?:of|is|was|were|at|to|levels?|about|around|approximately|value|count|score|measured|within|only|very|markedly"
    r"|mildly|severely|slightly)(?!\w))|\s*,(?=\s*\w+\))|\s+[-\u2013](?=\s)",
    re.IGNORECASE,
)
_BEFORE = re.compile(
    r"\s+(?:(?:a|an|any|serum|blood|the|(?:evidence|signs?) of)\s+)?", re.IGNORECASE
)
_LISTS = re.compile(
    r"\s*(?::|(?:include[sd]?|are|were|due to|because of|from)(?!\w))", re.IGNORECASE
)
_NO_VALUE = re.compile(
    r"\s*(?:-?fold|times)|\s?[-\u2013]\s?\d|th\b|\+"
)  # a ratio, a range or a rank
_ABSENT = re.compile(r"\s*(?:absent|resolved|ruled out)(?!\w)", re.IGNORECASE)
_OR = re.compile(r",?\s*n?or\s+", re.IGNORECASE)
_MARKUP = {ord("*"): " ", ord("`"): " "}
_BULLET = re.compile(r"\n[ \t]*[-\u2022 ] ")
_NOT_THEIRS = re.compile(r"baseline|average|typical|surviv", re.IGNORECASE)
_ANSWER = re.compile(r"\s*(?:(yes|true)|no|false)(?=\s*(?:[,.;)\n]|$))", re.IGNORECASE)
_SUMMARIES = {"min", "max", "mean", "last", "first", "sum", "median"}


@dataclass(frozen=True)
class Amount:
    """A number as it was written. `side` is 1 for 'over', and -1 for 'under'."""

    text: str
    side: int
    unit: str | None

    def fits(self, value: float) -> bool:
        """Whether the value is this, within the rounding of its last digit."""
        text = self.text.replace(",", "").replace("\u2212", "-")
        gap, slack = value - float(text), 0.5000001 * 10.0 ** -len(text.partition(".")[2])
        return self.side * gap >= 0 if self.side else abs(gap) <= slack


@dataclass
class Mention:
    """What is said where a finding is named. It may fit several columns, as 'lactate' does."""

    columns: tuple[int, ...]
    start: int
    end: int
    clause: int
    level: str | None = None
    term: Finding | None = None  # if the level comes from a word such as 'fever'
    denied: bool = False
    affirmed: bool = False
    missing: bool = False
    amount: Amount | None = None
    category: str | None = None
    direction: int = 0
    hypothetical: bool = False


@dataclass
class Claims:
    mentions: list[Mention] = field(default_factory=list)
    risks: list[Amount] = field(default_factory=list)  # in percent
    strays: list[Amount] = field(default_factory=list)  # numbers of no known finding
    starts: list[int] = field(default_factory=lambda: [0])  # of the clauses


@dataclass(frozen=True)
class _Cue:
    kind: str  # 'up', 'down', 'missing', 'hypothetical', or 'unsure' if it is denied
    start: int
    forward: bool  # it speaks of what follows it


class Reader:
    """Knows the names of some features."""

    def __init__(self, features: Sequence[Feature], lexicon: Lexicon) -> None:
        self._features, words = features, lexicon.words
        self.findings = {at: _finding_of(f, lexicon) for at, f in enumerate(features)}
        self._names: dict[str, tuple[int, ...]] = {}
        self._terms: dict[str, tuple[str, Finding]] = {}
        self._name_features(lexicon)
        self._levels = {
            w.lower(): name for name in ("high", "low", "normal") for w in getattr(words, name)
        }
        risk = (
            rf"(?:(?:the|a|an|this|its|their|predicted|overall|patient's)\s+)*{any_of(words.risk)}"
        )

        event = any_of([*words.event, "it"])

        def cue(verbs: Sequence[str], adjectives: Sequence[str]) -> str:
            by = r"by(?!\w)(?!\s*\d+(?:\.\d+)?[\s%.,])"  # not 'raised by 2'
            return rf"{any_of(verbs)}\s+(?:{by}|{risk}|{event})|{any_of(adjectives)}"

        age = r"(?P<years>\d+)[- ]years?[- ]old"
        tokens = {
            "end": r"[.;!?](?=\s|$)|\n|(?<!\w)(?:while|whereas|but|although)(?!\w)",
            "risk": rf"{any_of(words.risk)}(?:\s+score|\s+of\s+(?:[a-z]+-[a-z]+\s+)?[a-z]+)?"
            rf"(?:\s+(?:of|is|was|at)|\s*[:=])?\s*"
            rf"(?:(?:{_ABOVE}|{_BELOW})\s*)?{_NUMBER}\s*%|{_NUMBER}\s*%\s+(?:{event}\s+)?{risk}",
            "up": cue(words.raises, words.harmful),
            "down": cue(words.lowers, words.protective),
            "name": any_of(self._names),
            "age": age,
            "level": any_of(self._levels),
            "missing": any_of(words.missing),
            "denial": any_of(words.negation),
            "hypothetical": any_of(words.hypothetical),
            "stray": rf"(?<![\w.]){_NUMBER}",
        }
        self._token = re.compile(
            "|".join(f"(?P<{k}>{v})" for k, v in tokens.items()), re.IGNORECASE
        )
        self._level = re.compile(tokens["level"], re.IGNORECASE)
        own = [feature.entry.unit for feature in features if feature.entry.unit]
        units = any_of([*own, *(unit for same in lexicon.units.same for unit in same)])
        unit = units.removeprefix(r"(?<!\w)")
        self._amount = re.compile(rf"\s*{_AMOUNT}(?:\s?[x\u00d7]?(?P<unit>{unit}))?", re.IGNORECASE)
        self._values = {
            at: re.compile(r"\s*[\"']?(" + any_of(map(str, feature.levels)) + ")", re.IGNORECASE)
            for at, feature in enumerate(features)
            if feature.levels is not None and len(feature.levels) <= 5000
        }

    def read(self, text: str) -> Claims:
        claims, place, text = Claims(), 0, text.translate(_MARKUP)
        cues: list[_Cue] = []
        before: list[re.Match[str]] = []  # the words that lead up to a name, such as 'no high'
        while True:
            token = self._token.search(text, place)
            kind = "end" if token is None else str(token.lastgroup)
            if token is None or kind == "end":
                _settle(
                    text, [m for m in claims.mentions if m.clause == len(claims.starts) - 1], cues
                )
                if token is None:
                    return claims
                place, before = token.end(), []
                listed = _BULLET.match(text, token.start())  # a heading speaks of its list
                cues = [cue for cue in cues[-1:] if listed and cue.forward]
                claims.starts.append(place)
                continue
            place = token.end()
            if before and not _BEFORE.fullmatch(text, before[-1].end(), token.start()):
                before = []
            leading = {str(each.lastgroup): each[0].lower() for each in before}
            if kind in ("name", "age"):
                place = self._mention(text, token, leading, claims)
            elif kind in ("up", "down"):
                forward = token[0].lower().endswith("by") or bool(_LISTS.match(text, place))
                cues.append(_Cue("unsure" if "denial" in leading else kind, place, forward))
            elif kind == "missing" and _LISTS.match(text, place):
                cues.append(_Cue(kind, place, True))
            elif kind == "risk" and (said := re.search(_AMOUNT, token[0], re.IGNORECASE)):
                if not _NOT_THEIRS.search(text, max(token.start() - 12, 0), place + 12):
                    claims.risks.append(_amount(said, "%"))
            elif kind == "stray" and (said := self._amount.match(text, token.start())):
                claims.strays.append(_amount(said, said["unit"]))
            elif kind == "hypothetical":
                cues.append(_Cue(kind, token.start(), True))
            before = [*before, token] if kind in ("level", "missing", "denial") else []

    def _mention(
        self, text: str, token: re.Match[str], leading: dict[str, str], claims: Claims
    ) -> int:
        """Take a name with the words around it, and give the place after them."""
        name = "age" if token.lastgroup == "age" else " ".join(token[0].lower().split())
        place = token.end()
        if name not in self._names:
            return place
        found = Mention(self._names[name], token.start(), place, len(claims.starts) - 1)
        claims.mentions.append(found)
        found.level, found.term = self._terms.get(
            name, (self._levels.get(leading.get("level", "")), None)
        )
        found.denied, found.missing = "denial" in leading, "missing" in leading
        for last in claims.mentions[-2:-1]:
            found.denied |= last.denied and bool(_OR.fullmatch(text, last.end, found.start))
        if token.lastgroup == "age":
            found.amount = Amount(token["years"], 0, None)
            return place
        values = self._values.get(found.columns[0])
        while True:
            ahead = self._token.match(text, place + text.startswith(" ", place))
            kind = ahead.lastgroup if ahead else None
            if values and found.category is None and (said := values.match(text, place)):
                found.category = said[1]
            elif (
                found.amount is None
                and not values
                and kind != "risk"
                and (said := self._amount.match(text, place))
            ):
                if _NO_VALUE.match(text, said.end()):
                    return found.end
                found.amount = _amount(said, said["unit"])
            elif said := _ABSENT.match(text, place):
                found.denied = True
            elif not values and (said := _ANSWER.match(text, place)):
                found.denied, found.affirmed = not said[1], bool(said[1])
            elif ahead and kind == "missing":
                found.missing, said = True, ahead
            elif (
                ahead and kind == "level" and not (found.amount and _sets_range(text, ahead.end()))
            ):
                found.level, said = self._levels[" ".join(ahead[0].lower().split())], ahead
            elif ahead and kind == "denial" and self._level.match(text, ahead.end() + 1):
                found.denied, said = True, ahead
            elif kind == "name" or not (said := _LINK.match(text, place)):
                return found.end
            else:
                place = said.end()
                continue
            place = found.end = said.end()

    def _name_features(self, lexicon: Lexicon) -> None:
        """A label or a column's name is that column. A looser name is all that it fits."""
        loose: dict[str, list[int]] = {}
        for at, feature in enumerate(self._features):
            parts = re.split(r"[\s_]+", feature.entry.column.lower())
            names = {" ".join(part for part in parts if part not in _SUMMARIES)}
            if finding := self.findings[at]:
                names |= {name.lower() for name in finding.names}
                for level, terms in (("high", finding.above), ("low", finding.below)):
                    self._terms |= {term.lower(): (level, finding) for term in terms}
                    names |= {term.lower() for term in terms}
            for name in names - {"", *lexicon.words.stop}:
                loose.setdefault(name, []).append(at)
        self._names = {name: tuple(columns) for name, columns in loose.items()}
        for part in ("column", "label"):
            for at, feature in enumerate(self._features):
                name = " ".join(getattr(feature.entry, part).lower().split())
                self._names |= dict.fromkeys({name, name.replace("_", " ")}, (at,))
                self._terms.pop(name, None)


def _finding_of(feature: Feature, lexicon: Lexicon) -> Finding | None:
    if feature.levels is not None or feature.flag:
        return None
    words = (
        f" {' '.join(words_in(feature.entry.column))} | {' '.join(words_in(feature.entry.label))} "
    )
    return next(
        (
            f
            for f in lexicon.findings
            if any(f" {' '.join(words_in(n))} " in words for n in f.names)
        ),
        None,
    )


def _amount(said: re.Match[str], unit: str | None) -> Amount:
    return Amount(said["number"], bool(said["above"]) - bool(said["below"]), unit)


def _sets_range(text: str, place: int) -> bool:
    """Whether 'normal' goes on to give the range, as in '4.2 (normal 0.5 to 2)'."""
    return bool(re.compile(r"\s*(?:range|is|[:<>\d])").match(text, place))


def _settle(text: str, mentions: Sequence[Mention], cues: Sequence[_Cue]) -> None:
    """Give each mention of a clause the cue that speaks of it."""
    supposed = min((cue.start for cue in cues if cue.kind == "hypothetical"), default=None)
    cues = [cue for cue in cues if cue.kind != "hypothetical"]
    for mention, following in zip(mentions, [*mentions[1:], None], strict=False):
        # After 'if'; or before 'would', as in 'a lactate of 2 would' and 'lactate to 2 and'.
        mention.hypothetical = supposed is not None and (
            not text[mention.end : supposed].strip(" )")
            or " to " in text[mention.start : mention.end]
        )
        earlier = [cue for cue in cues if cue.start <= mention.start][-1:]
        later = [cue for cue in cues if cue.start > mention.start][:1]
        back = [cue for cue in later if not cue.forward]
        ahead = [cue for cue in earlier if cue.forward]
        next_to_it = back and (following is None or back[0].start <= following.start)
        for cue in back if next_to_it or not ahead else ahead:
            mention.missing |= cue.kind == "missing"
            mention.direction = {"up": 1, "down": -1}.get(cue.kind, 0)
