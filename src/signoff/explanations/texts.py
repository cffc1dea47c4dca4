"""A patient's explanation in words. Every part is read from their row and its attributions."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from signoff.base.arrays import FloatArray
from signoff.base.errors import InputError
from signoff.explanations.features import Feature

# No body is this warm in degrees Celsius, or this cold in Fahrenheit.
NO_BODY = 50.0

_MOST_DRIVERS = 4
_WORTH_NAMING = 0.1  # of the largest attribution
_MOST_CHANGES = 3
_MOST_GAPS = 2


def degrees(unit: str | None) -> str | None:
    """'c' or 'f' for a unit of temperature."""
    bare = (unit or "").lower().translate({ord(each): None for each in "°º ."})
    bare = bare.removeprefix("degrees").removeprefix("deg")
    return {"c": "c", "celsius": "c", "℃": "c", "f": "f", "fahrenheit": "f", "℉": "f"}.get(bare)


def off_scale(unit: str | None, value: float) -> bool:
    """Whether a temperature must be in the other scale."""
    return degrees(unit) == ("c" if value > NO_BODY else "f")


def check_units(features: Sequence[Feature], reference: FloatArray) -> None:
    for feature, values in zip(features, reference.T, strict=True):
        seen, entry = values[~np.isnan(values)], feature.entry
        if (
            len(seen)
            and feature.levels is None
            and off_scale(entry.unit, middle := float(np.median(seen)))
        ):
            raise InputError(
                f"The dictionary gives {entry.column!r} in {entry.unit}, but its median is "
                f"{middle:.4g}. Correct the unit and the range, or convert the column."
            )


def number(value: float) -> str:
    """To four significant digits, or all whole ones.

    >>> number(70.8108), number(12345.6), number(0.00012), number(0.0)
    ('70.81', '12346', '0.00012', '0')
    """
    digits = max(3 - math.floor(math.log10(abs(value))), 0) if value else 0
    return np.format_float_positional(round(value, digits) + 0.0, trim="-")


def value_of(feature: Feature, value: float, *, exact: bool = False) -> str:
    """A value with its unit."""
    if math.isnan(value):
        return "missing"
    if feature.levels is not None:
        return str(feature.levels[int(value)])
    text = np.format_float_positional(value, trim="-") if exact else number(value)
    return with_unit(text, feature.entry.unit, value)


def with_unit(text: str, unit: str | None, value: float) -> str:
    if unit is None or off_scale(unit, value):
        return text
    between = "" if unit == "%" else " \N{MULTIPLICATION SIGN}" if unit[0].isdigit() else " "
    return f"{text}{between}{unit}"


def finding(feature: Feature, value: float) -> str:
    """Such as 'lactate of 4.2 mmol/L (high)'. With no range, nothing is high or low."""
    entry = feature.entry
    if math.isnan(value):
        return f"missing {entry.label}"
    if feature.levels is not None or feature.flag:
        return f"{entry.label} = {value_of(feature, value)}"
    level = "unit in doubt" if off_scale(entry.unit, value) else entry.level(value)
    return f"{entry.label} of {value_of(feature, value)}{f' ({level})' if level else ''}"


def opening(chance: float, threshold: float) -> str:
    risk = "under 0.1%" if chance < 0.001 else "over 99.9%" if chance > 0.999 else f"{chance:.1%}"
    if chance < threshold and risk == f"{threshold:.1%}":
        risk = f"under {risk}"
    return f"The model gives a risk of {risk} and answers {'yes' if chance >= threshold else 'no'}."


def explanation(
    features: Sequence[Feature],
    row: FloatArray,
    attributions: FloatArray,
    changes: Mapping[int, float] | None,
    chance: float,
    threshold: float,
    *,
    stand_in: bool,
) -> str:
    """What drove the prediction, what is missing, and what would change the answer."""
    size, yes = np.abs(attributions), chance >= threshold
    order = np.argsort(-size, kind="stable").tolist()
    drivers = [at for at in order[:_MOST_DRIVERS] if size[at] > _WORTH_NAMING * size.max()]
    sentences = [opening(chance, threshold)]
    for up in (yes, not yes):
        named = [
            finding(features[at], row[at])
            for at in drivers
            if not features[at].hidden and (attributions[at] > 0) == up
        ]
        if named:
            sentences.append(f"The risk is {'raised' if up else 'lowered'} by {_and(named)}.")
    if any(features[at].hidden for at in drivers):
        sentences.append("Details that are withheld also count.")
    gaps = [at for at in order if math.isnan(row[at]) and not features[at].hidden]
    if gaps := [features[at].entry.label for at in gaps if at not in drivers]:
        more = [f"{len(gaps) - _MOST_GAPS} more"] * (len(gaps) > _MOST_GAPS)
        sentences.append(f"Not recorded: {_and([*gaps[:_MOST_GAPS], *more])}.")
    other = "no" if yes else "yes"
    if changes is None:
        sentences.append("No change was found that gives the other answer.")
    elif len(changes) > _MOST_CHANGES:
        first = sorted(changes, key=order.index)[:_MOST_GAPS]
        sentences.append(
            f"The answer would be {other} with {len(changes)} changes, among them to "
            f"{_and([features[at].entry.label for at in first])}."
        )
    else:
        were = [
            f"{features[at].entry.label} were {value_of(features[at], value, exact=True)}"
            for at, value in changes.items()
        ]
        sentences.append(f"The answer would be {other} if {_and(were)}.")
    if stand_in:
        sentences.insert(1, "These reasons are those of a stand-in that mimics it.")
    return " ".join(sentences)


def _and(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
