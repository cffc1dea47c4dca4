"""Errors that survive human review (Yu et al., section 2.6)."""

import numpy as np
from scipy import special


def residual_errors(errors: float, reviewed_errors: float, caught: float) -> float:
    """The errors left when reviewers catch a share of those sent to them. Yu's Table 1:

    >>> round(residual_errors(222, 81, 0.8), 1)
    157.2
    """
    return errors - caught * reviewed_errors


def random_review(rows: int, errors: int, reviewed: int) -> tuple[float, int, int]:
    """The errors among rows picked at random for review: the mean, and a central 95% range.

    Exact, from the hypergeometric distribution, where the paper draws 1,000 times.
    """
    found = np.arange(max(0, errors + reviewed - rows), min(errors, reviewed) + 1)
    cells = (found, errors - found, reviewed - found, rows - errors - reviewed + found)
    chance = special.softmax(-sum(special.gammaln(cell + 1) for cell in cells))
    low, high = found[np.searchsorted(chance.cumsum(), [0.025, 0.975])]
    return errors * reviewed / max(rows, 1), int(low), int(high)
