"""From the arguments that the public functions share to a checked cohort."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, Literal

from signoff.api.outputs import Reported
from signoff.base.errors import InputError
from signoff.base.settings import read_settings, settings_text
from signoff.reliability.leaks import check_leaks
from signoff.reliability.scale import check_score, fit_answering
from signoff.reliability.scores import MOST_FITTING
from signoff.tables.given import Export
from signoff.tables.loading import Loaded

# One settings file can serve every command, so each passes over the options of the others.
_OPTIONS = {*Export.__annotations__, "as_of", "who", "cluster", "out", "overwrite", "json"}
_COMMANDS = {
    "score_panel": "panel score",
    "study_trust_gate": "study trust-gate",
    "study_med3pa": "study med3pa",
}


def configurable[**P, R: Reported](function: Callable[P, R]) -> Callable[P, R]:
    """Take what is not given from the file `config`, and keep the settings with the result."""
    signature = inspect.signature(function)
    defaults = {name: each.default for name, each in signature.parameters.items()}
    own = {*defaults}
    if defaults.pop("export", None):
        own |= {*signature.parameters["export"].annotation.__args__[0].__annotations__}
    _OPTIONS.update(own)
    command = _COMMANDS.get(function.__name__, function.__name__)

    @wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        given = signature.bind(*args, **kwargs).arguments
        given |= given.pop("export", {})
        if given.get("config") is not None:
            given = read_settings(given["config"], command, own, _OPTIONS)[0] | given
        result: Any = function(**given)  # type: ignore[call-arg]
        return replace(result, settings=settings_text(command, defaults | given))  # type: ignore[no-any-return]

    return run


def threshold_for(threshold: Any, score: str | None) -> Any:
    if threshold is None and score is not None:
        raise InputError("--score needs --threshold: from which score the answer is yes.")
    return 0.5 if threshold is None else threshold


def check_threshold(threshold: float | Literal["youden"], score: str | None) -> None:
    if score is None and threshold != "youden" and not 0 <= threshold <= 1:
        raise InputError(
            f"--threshold is {threshold:g}. It must be a probability from 0 to 1, or 'youden'. "
            "For points, give the column as --score."
        )


def refuse_mistakes(loaded: Loaded, threshold: float | Literal["youden"]) -> None:
    """The checks that look at outcomes. They can only refuse, so they may see every row."""
    cohort, roles, cut = loaded.cohort, loaded.roles, 0.5 if threshold == "youden" else threshold
    if roles.score is not None:
        check_score(cohort, roles, threshold)
        answering = fit_answering(cohort.split(MOST_FITTING)[0], roles, threshold)
        cohort, cut = answering.of(cohort), answering.cut
    check_leaks(cohort, loaded.unvouched, cut)
