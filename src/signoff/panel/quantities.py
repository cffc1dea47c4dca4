"""What is averaged beside the index: the rubric, the ratings, and moves toward the truth."""

import numpy as np

from signoff.base.arrays import BoolArray, FloatArray
from signoff.panel.consistency import SCALES
from signoff.panel.design import RUBRIC, USUAL_CUTOFF
from signoff.panel.index import Quantity
from signoff.panel.ratings import Ratings, consensus

_UNMOVED = 1e-9


def quantities_of(ratings: Ratings) -> dict[str, Quantity]:
    """From the first round. `meets_<part>` is whether a part of the rubric reached its cutoff."""
    said, ai = ratings.first, ratings.ai_answer[ratings.case_of, None]
    own = _own_answers(ratings)
    found = {"agrees": _share(own == ai, own), "accepts": Quantity(said.acceptable)}
    for name, values in said.scales.items():
        if name in SCALES:
            found[name] = Quantity(values, (1, 5), is_share=False)
        if name in RUBRIC:
            meets = values >= ratings.cutoffs.get(name, USUAL_CUTOFF)
            found[f"meets_{name}"] = _share(meets, values)
    if "safety" in said.scales:
        found["safety"] = Quantity(said.scales["safety"])
    differed = np.where(own == ai, np.nan, own + said.pre[..., 0])
    found["followed_answer"] = _share(_favourite(said.pre) == ai, differed)
    found["followed"] = _share(_favourite(said.post) == ai, differed)
    if ratings.outcome is not None:
        outcome = ratings.outcome[ratings.case_of, None]
        is_true = outcome[..., None] == np.arange(len(ratings.options))
        gain = ((said.post - said.pre) * is_true).sum(axis=-1) + 0 * outcome
        found |= {
            "gain": Quantity(gain, (-1, 1), is_share=False),
            "toward": _share(gain > _UNMOVED, gain),
            "away": _share(gain < -_UNMOVED, gain),
            "right_blind": _share(own == outcome, own + outcome),
            "right_after": _share(_favourite(said.post) == outcome, gain),
        }
    return found


def _own_answers(ratings: Ratings) -> FloatArray:
    """Items by experts: the blind answers of those who went on to see that explanation."""
    said = ratings.first
    saw = ~np.isnan(said.acceptable) | ~np.isnan(said.post[..., 0])
    return np.where(saw, said.answer[ratings.case_of], np.nan)


def _favourite(probabilities: FloatArray) -> FloatArray:
    return consensus(np.moveaxis(np.nan_to_num(probabilities), -1, 0))


def _share(holds: BoolArray, known: FloatArray) -> Quantity:
    return Quantity(np.where(np.isnan(known), np.nan, holds))
