"""Reading a committee's policy, and applying it to a panel's results."""

from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from pydantic import ValidationError

from signoff.base.errors import InputError, counted, listed
from signoff.base.settings import read_toml
from signoff.gate.ruling import FEWEST_RATERS, Policy, Ruling
from signoff.panel.comparing import FEWEST_IN_GROUP
from signoff.panel.results import Method, PanelResults
from signoff.tables.names import name_key


def example_policy() -> str:
    return files("signoff.panel").joinpath("example-policy.toml").read_text("utf-8")


def read_policy(path: Path) -> Policy:
    """A key that is not known is an error: passing over it might drop a safeguard."""
    found = read_toml(path)
    if found.get("format", 1) != 1:
        raise InputError(
            f"{path} is not of policy format 1. Upgrade signoff or, for this one, write "
            "`format = 1` with no quotes."
        )
    try:
        return Policy.model_validate(found)
    except ValidationError as error:
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        where = " ".join(
            repr(p) if isinstance(p, str) else f"number {p + 1}:" for p in first["loc"]
        )
        said = {"missing": "is missing", "extra_forbidden": "is not a key of a policy"}.get(
            first["type"], first["msg"].removeprefix("Input ").removeprefix("Value error, ")
        )
        raise InputError(
            f"In the policy {path}, {f'{where} {said}'.strip()}. `signoff panel policy` prints an "
            "example."
        ) from None


def ruling_on(results: PanelResults, policy: Policy) -> Ruling:
    """On the policy's method or, if it names none, the weakest: then any of them may be shown."""
    methods = [m for m in results.methods if name_key(policy.method or m.name) == name_key(m.name)]
    if not methods:
        known = listed([method.name for method in results.methods])
        raise InputError(f"The policy is for method {policy.method!r}. The panel rated {known}.")
    rulings = [_ruling(results, method, policy) for method in methods]
    return min(rulings, key=lambda ruling: (ruling.band is not None, ruling.ee.low or 0))


def _ruling(results: PanelResults, method: Method, policy: Policy) -> Ruling:
    ee, reasons = method.figures["ee"], list(_shortfalls(results, method, policy))
    bands = [band for band in policy.band if ee.low is not None and ee.low >= band.ee_from]
    if ee.low is None:
        reasons.append("E_e has no interval, for lack of ratings.")
    elif not bands:
        lowest = min(band.ee_from for band in policy.band)
        reasons.append(
            f"The lower end of E_e's interval is {_under(ee.low)}, and the lowest band starts at "
            f"{lowest:g}."
        )
    return Ruling(
        policy=policy,
        study=results.data_hash,
        simulated=results.simulated,
        method=method.name,
        ee=ee,
        cases=method.cases_well_rated,
        experts=method.experts,
        kappa_answers=method.answers.kappa,
        kappa_acceptable=method.acceptable.kappa,
        gaps=method.gaps,
        band=None if reasons else max(bands, key=lambda band: band.ee_from),
        reasons=tuple(reasons),
    )


def _shortfalls(results: PanelResults, method: Method, policy: Policy) -> Iterator[str]:
    """These go into a gate, so they name no expert, case or group."""
    if results.unfinished:
        yield f"The study is not finished by {counted(results.unfinished, 'expert')}."
    if method.cases_well_rated < policy.min_cases:
        yield (
            f"Too few cases: {method.cases_well_rated:,} rated by {FEWEST_RATERS} or more experts, "
            f"and the policy asks for {policy.min_cases:,}."
        )
    if method.experts < policy.min_experts:
        yield f"Too few experts: {method.experts}, and the policy asks for {policy.min_experts}."
    for what, found in (("own answers", method.answers), ("acceptability", method.acceptable)):
        if found.under(policy.min_kappa):
            yield (
                f"The experts agree too little: kappa on {what} is {_under(found.kappa or 0)}, "
                f"under {policy.min_kappa:g}."
            )
    if method.ties:
        yield f"Adjudication has yet to settle {counted(method.ties, 'tie')}."
    if policy.max_gap is None:
        return
    if all(gap is None for gap in method.gaps.values()):
        yield (
            "The policy limits subgroup gaps, and none can be measured: no --by column has two "
            f"groups of {FEWEST_IN_GROUP} cases."
        )
    for column, gap in method.gaps.items():
        if round(gap or 0, 9) > policy.max_gap:
            yield (
                f"The gap in E_e between groups of {column!r} is {gap:.3f}, past the limit of "
                f"{policy.max_gap:g}."
            )


def _under(value: float) -> str:
    """Rounded down, so that it never reads as the limit that it missed."""
    return f"{round(value * 1000, 6) // 1 / 1000:.3f}"
