"""The two weights of E_e: given outright, from costs, or from pairwise comparisons."""

import math
import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from signoff.base.arrays import FloatArray
from signoff.base.errors import InputError
from signoff.base.options import checked
from signoff.base.records import Record, Share

_CRITERIA = (("har", "eri"), ("outcome", "rationale", "eri"))
_RANDOM_INDEX = 0.58  # Saaty's, for three criteria
_MOST_INCONSISTENT = 0.1
_NUMBER = r"\s*(\d+(?:\.\d+)?)\s*"
_COMPARISON = re.compile(rf"\s*(\w+)\s*/\s*(\w+)\s*={_NUMBER}(?:/{_NUMBER})?")


class Weights(Record):
    """`har_weight` is the paper's w_H, and `outcome_weight` its lambda."""

    har_weight: Share = 0.6
    outcome_weight: Share = 0.7
    source: Literal["given", "costs", "comparisons"] = "given"
    inconsistency: float | None = None  # Saaty's consistency ratio

    def har[Number: (float, FloatArray)](self, outcome: Number, rationale: Number) -> Number:
        return _mixed(outcome, rationale, self.outcome_weight)

    def ee[Number: (float, FloatArray)](
        self, outcome: Number, rationale: Number, eri: Number
    ) -> Number:
        """
        >>> round(Weights().ee(1.0, 0.0, 0.291679), 6)
        0.536672
        """
        return _mixed(self.har(outcome, rationale), eri, self.har_weight)


def weights_from(
    har_weight: float | None,
    outcome_weight: float | None,
    costs: Sequence[object] | None,
    compare: Sequence[str] | None,
) -> Weights:
    """`costs` are those of a wrong decision and of a poor explanation."""
    if sum(each is not None for each in (har_weight, costs, compare)) > 1:
        raise InputError("Give only one of --har-weight, --costs and --compare.")
    given: dict[str, object] = {"har_weight": har_weight, "outcome_weight": outcome_weight}
    if costs is not None:
        given |= {"har_weight": _from_costs(costs), "source": "costs"}
    if compare is not None:
        found = _from_comparisons(compare)
        if "outcome_weight" in found and outcome_weight is not None:
            raise InputError("These comparisons set --outcome-weight. Leave that option out.")
        given |= found | {"source": "comparisons"}
    return checked(Weights, **{name: value for name, value in given.items() if value is not None})


def _mixed[Number: (float, FloatArray)](first: Number, second: Number, share: float) -> Number:
    """A part with no weight may be undefined."""
    return first if share == 1 else second if share == 0 else share * first + (1 - share) * second


def _from_costs(costs: Sequence[object]) -> float:
    try:
        error, explanation = (float(part) for each in costs for part in str(each).split(","))
    except ValueError:
        error = explanation = math.nan
    if not (min(error, explanation) >= 0 and 0 < error + explanation < math.inf):
        raise InputError(
            "--costs takes two amounts, that of a wrong decision and that of a poor explanation, "
            "such as 1500,1000."
        )
    return error / (error + explanation)


def _from_comparisons(comparisons: Sequence[str]) -> dict[str, object]:
    """The analytic hierarchy process. Several views of one pair are geometrically averaged."""
    said: dict[tuple[str, str], list[float]] = {}
    for text in (part for each in comparisons for part in each.split(",")):
        match = _COMPARISON.fullmatch(text.lower())
        times = float(match[3]) / (float(match[4] or 1) or math.inf) if match else 0
        if not match or not 0.11 <= times <= 9 or match[1] == match[2]:
            raise InputError(
                f"--compare is {text!r}. Say how many times more one thing matters than another, "
                "from 1/9 to 9, such as har/eri=2."
            )
        said.setdefault((match[1], match[2]), []).append(math.log(times))
        said.setdefault((match[2], match[1]), []).append(-math.log(times))
    for names in _CRITERIA:
        if said.keys() == {(a, b) for a in names for b in names if a != b}:
            break
    else:
        raise InputError(
            "--compare needs har/eri, or all of outcome/rationale, outcome/eri and rationale/eri."
        )
    values, vectors = np.linalg.eig(
        np.exp([[np.mean(said.get((a, b), 0)) for b in names] for a in names])
    )
    vector = vectors[:, values.real.argmax()].real
    shares = vector / vector.sum()
    if len(names) == 2:
        return {"har_weight": shares[0]}
    inconsistency = max(values.real.max() - 3, 0) / 2 / _RANDOM_INDEX
    if inconsistency > _MOST_INCONSISTENT:
        raise InputError(
            f"The comparisons contradict each other: their consistency ratio is "
            f"{inconsistency:.2f}, and at most {_MOST_INCONSISTENT} is usable. outcome/eri should "
            "be near outcome/rationale times rationale/eri."
        )
    return {
        "har_weight": 1 - shares[2],
        "outcome_weight": shares[0] / (1 - shares[2]),
        "inconsistency": inconsistency,
    }
