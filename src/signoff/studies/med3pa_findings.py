"""The findings of Lefebvre et al., each set against ours."""

from collections.abc import Iterator, Mapping, Sequence

from signoff.studies.evaluations import Evaluation
from signoff.studies.illustration import Illustration
from signoff.studies.results import Finding, finding
from signoff.studies.simulated_example import Example


def findings_of(
    example: Example,
    internal: Evaluation,
    temporal: Evaluation | None,
    external: Sequence[Evaluation],
    aucs: Sequence[Mapping[str, float]],
    shown: Illustration | None,
) -> Iterator[Finding]:
    """`aucs` are the mean AUC of each score, in each set of patients."""
    yield finding(
        "In the simulation, low confidence marks the outliers.",
        "shown in a figure",
        f"{example.outliers_removed:.0%} are removed at a rate of 70%",
        "over half",
        example.outliers_removed > 0.5,
    )
    real = [internal, *filter(None, [temporal]), *external]
    rose = sum((each.change("accuracy", 0.9) or 0) > 0 for each in real)
    yield finding(
        "Accuracy rises as the least confident are removed.",
        "in every set",
        f"in {rose} of {len(real)}",
        "higher at a rate of 90%, in every set",
        rose == len(real),
    )
    for claim, paper, each, metrics, rate, sign in (
        (
            "Internally, sensitivity and AUC rise at a high rate.",
            "+14.3% and +5.1%, at 93%",
            internal,
            ("sensitivity", "auc"),
            0.93,
            1,
        ),
        (
            "Internally, specificity and NPV rise.",
            "+1.2% and +4.4%, at 93%",
            internal,
            ("specificity", "npv"),
            0.93,
            1,
        ),
        ("Internally, PPV falls.", "at every rate", internal, ("ppv",), 0.7, -1),
        (
            "In later years, specificity and NPV rise.",
            "at every rate",
            temporal,
            ("specificity", "npv"),
            0.9,
            1,
        ),
    ):
        criterion = f"{'higher' if sign > 0 else 'lower'} at a rate of {rate:.0%}"
        if each is None:
            yield finding(claim, paper, "there is no later period", criterion, None)
            continue
        changes = [each.change(metric, rate) or 0 for metric in metrics]  # type: ignore[arg-type]
        ours = " and ".join(f"{change:+z.1%}" for change in changes)
        yield finding(claim, paper, ours, criterion, all(sign * change > 0 for change in changes))
    four = ("auc", "sensitivity", "specificity", "npv")
    better = sum(all((e.change(m, e.suggested) or 0) > 0 for m in four) for e in external)  # type: ignore[arg-type]
    yield finding(
        "At some other hospitals, a rate raises all metrics but PPV.",
        "at 3 of 9",
        f"at {better} of {len(external)}" if external else "there is no other site",
        "at a third or more, at the suggested rate",
        3 * better >= len(external) if external else None,
    )
    means = {name: sum(each[name] for each in aucs) / len(aucs) for name in aucs[0]}
    beaten = sum(min(e["ipc"], e["apc"], e["mpc"]) > e["distance"] for e in aucs)
    yield finding(
        "IPC, APC and MPC spot errors better than the distance from the threshold.",
        "in every set",
        f"in {beaten} of {len(aucs)}; mean AUC {means['ipc']:.3f} for IPC, against "
        f"{means['distance']:.3f}",
        "all three, in every set",
        beaten == len(aucs),
    )
    yield finding(
        "IPC is the best of the three, and MPC lies between.",
        "in its Table 1 of supplement B",
        ", ".join(f"{name.upper()} {means[name]:.3f}" for name in ("ipc", "mpc", "apc")),
        "by the mean AUC",
        means["ipc"] >= means["mpc"] >= means["apc"],
    )
    yield finding(
        "At a rate of 95%, a profile that is kept warrants a warning.",
        "urgent cancer patients over 59",
        "too few patients"
        if shown is None
        else "; ".join(shown.cautions[:2]) or "none was confirmed",
        "one is confirmed on held-out rows",
        shown and bool(shown.cautions),
    )
