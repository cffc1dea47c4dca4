"""The trust rule of Yu et al. (sections 2.2 and 2.4). It has no error guarantee."""

from dataclasses import astuple, dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from signoff.base.errors import InputError

_ROUNDING = 1e-12  # so that a score which is exactly at its threshold passes


@dataclass(frozen=True)
class TrustRule:
    """Accepts when T = alpha C + beta E + gamma S is at least theta + kappa (1 - E).

    Each method takes numbers or arrays from 0 to 1, and gives the same. NaN is never accepted.

    >>> rule = TrustRule()
    >>> round(rule.min_confidence(0.252, 0.657), 3), rule.accepts([0.8, 0.81], 0.252, 0.657)
    (0.807, array([False,  True]))
    """

    alpha: float = 0.60
    beta: float = 0.24
    gamma: float = 0.16
    theta: float = 0.5
    kappa: float = 0.2

    def __post_init__(self) -> None:
        if not all(isinstance(each, Real) and 0 <= float(each) <= 1 for each in astuple(self)):
            raise InputError("--alpha, --beta, --gamma, --theta and --kappa must be from 0 to 1.")
        if abs((total := self.alpha + self.beta + self.gamma) - 1) > 1e-6:
            raise InputError(f"--alpha, --beta and --gamma add up to {total:g}. They must make 1.")

    def score(self, C: ArrayLike, E: ArrayLike, S: ArrayLike) -> Any:
        """T, from the confidence, the explainability and the semantic score."""
        return _plain(self.alpha * _share("C", C) + self._rest(E, S))

    def threshold(self, E: ArrayLike) -> Any:
        """The lowest T that is accepted."""
        return _plain(self.theta + self.kappa * (1 - _share("E", E)))

    def accepts(self, C: ArrayLike, E: ArrayLike, S: ArrayLike) -> Any:
        return _plain(np.asarray(self.score(C, E, S) >= self.threshold(E) - _ROUNDING))

    def min_confidence(self, E: ArrayLike, S: ArrayLike) -> Any:
        """The lowest C that is accepted. Above 1, none is."""
        lacking = self.threshold(E) - self._rest(E, S)
        if self.alpha == 0:
            return _plain(np.where(lacking <= _ROUNDING, -np.inf, lacking * np.inf))
        return _plain(lacking / self.alpha)

    def max_kappa(self, E: ArrayLike, S: ArrayLike) -> Any:
        """The ceiling: above this kappa not even C = 1 is accepted. It is infinite at E = 1."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return _plain((self.alpha + self._rest(E, S) - self.theta) / (1 - _share("E", E)))

    def _rest(self, E: ArrayLike, S: ArrayLike) -> Any:
        return self.beta * _share("E", E) + self.gamma * _share("S", S)


def _share(name: str, values: ArrayLike) -> Any:
    found = np.asarray(values, float)
    if ((found < 0) | (found > 1)).any():
        raise InputError(f"{name} must be from 0 to 1.")
    return found


def _plain(values: Any) -> Any:
    return values.item() if values.ndim == 0 else values
