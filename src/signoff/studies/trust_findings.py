"""The findings of Yu et al., each set against ours."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from signoff.explanations.analyses import Behaviour
from signoff.explanations.comparisons import Comparisons
from signoff.stats.spotting import areas_of
from signoff.studies.results import Finding, finding
from signoff.studies.scenarios import Run
from signoff.studies.splits import DELTA
from signoff.studies.trust_tables import BUDGETS, YU, Row


def findings_of(
    primary: Run, seen: Behaviour, found: Comparisons, rows: Mapping[str, Sequence[Row]]
) -> Iterator[Finding]:
    everyone, gated, alone, random = rows["table1"]
    gates = bool(gated["Deployed"] and gated["Deferred"])  # else some findings hold trivially
    yield finding(
        "The trust rule defers errors better than chance.",
        "141 errors deployed, against 170",
        f"{gated['Errors deployed']:.0f}, against {random['Errors deployed']:.0f}",
        "under the 95% range of random review",
        gated["Errors deployed"] < (found.deployments[-1].errors_range or (0,))[0],
    )
    yield finding(
        "It does no better than confidence alone.",
        "AURC 0.141, against 0.140",
        f"{gated['AURC']:.3f}, against {alone['AURC']:.3f}",
        "not lower by more than 0.005",
        gated["AURC"] >= alone["AURC"] - 0.005,
    )
    by_e = areas_of(primary.E, primary.wrong)[1]
    yield finding(
        "E alone ranks about as chance does.",
        "AURC 0.201, against 0.222",
        f"{by_e:.3f}, against {random['AURC']:.3f}",
        "within 0.03",
        abs(by_e - random["AURC"]) <= 0.03,
    )
    yield finding(
        "E and S hardly vary between patients, so T follows C.",
        "SD of E 0.011; r = 0.999",
        f"{primary.E.std():.3f}; r = {seen.correlation or 0:.3f}",
        "r of 0.99 or more",
        (seen.correlation or 0) >= 0.99,
    )
    alpha = found.search.chosen.weights[0]
    yield finding(
        "The weight search picks confidence alone.",
        "alpha = 1",
        f"alpha = {alpha:g}",
        "0.9 or more",
        alpha >= 0.9,
    )
    passing = gated["Errors deployed"] / max(everyone["Errors deployed"], 1)
    yield finding(
        "Most errors are confident, and pass.",
        "64%",
        f"{passing:.0%}",
        "over half",
        passing > 0.5 if gates else None,
    )
    least = min(each.agreement for each in found.forms[1:3])
    yield finding(
        "The form of the score does not matter at equal coverage.",
        "100% agreement",
        f"{least:.1%} or more",
        "95% or more",
        least >= 0.95 if gates else None,
    )
    agreed = rows["table4"][0]["Agreement %"]
    yield finding(
        "Dropping S changes few decisions.",
        "3.1%",
        f"{1 - agreed:.1%}",
        "5% or less",
        agreed >= 0.95 if gates else None,
    )
    most = max(row["Pass with C = p %"] for row in rows["table2"])
    yield finding(
        "With the positive class's probability as C, almost nothing passes.",
        "0% to 6%",
        f"up to {most:.0%}",
        "10% or less in every scenario",
        most <= 0.1,
    )
    whole, *stressed = rows["stress"]
    drop = max(whole["AUC"] - row["AUC"] for row in stressed)
    moved = max(abs(whole["Pass %"] - row["Pass %"]) for row in stressed)
    yield finding(
        "Missing data changes little.",
        "AUC falls by 0.014, and the pass rate by 1.2 points",
        f"{drop:.3f}, and {100 * moved:.1f} points",
        "at most 0.02, and 3 points",
        drop <= 0.02 and moved <= 0.03,
    )
    inside, across = (
        [r["AUC"] for r in rows["table2"] if r["Scenario"].endswith(", internal") == own]
        for own in (True, False)
    )
    yield finding(
        "Models keep their AUC at another site.",
        "0.846, against 0.836 at their own",
        f"{np.mean(across):.3f}, against {np.mean(inside):.3f}" if across else "there is one site",
        "the mean falls by 0.03 or less",
        np.mean(across) >= np.mean(inside) - 0.03 if across else None,
    )
    certified = [row for row in (*rows["table6"], *rows["table6_scenarios"]) if row["Rule"] == YU]
    worst = max(row["Splits over budget %"] for row in certified)
    yield finding(
        "A certified threshold seldom exceeds its budget.",
        "in at most 1.5% of splits",
        f"in at most {worst:.1%}",
        "5% or less",
        worst <= DELTA,
    )
    shares: dict[str, list[float]] = {}
    for row in rows["table6_scenarios"]:
        if (row["Rule"], row["Budget %"]) == (YU, BUDGETS[0]):
            shares.setdefault(row["Endpoint"], []).append(row["Deployed %"])
    means = {name: float(np.mean(each)) for name, each in shares.items()}
    yield finding(
        "At a budget of 10%, one endpoint can be certified widely, and the other hardly at all.",
        "86% to 97% for death; 0% to 1% for a long stay",
        "; ".join(f"{share:.0%} for {name}" for name, share in means.items()),
        "over 50% for one, and under 10% for another",
        max(means.values()) > 0.5 and min(means.values()) < 0.1 if len(means) > 1 else None,
    )
