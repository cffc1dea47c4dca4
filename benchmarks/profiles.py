"""Whether an audit finds planted groups, and finds none where there are none. All is simulated."""

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier

import signoff
from benchmarks.common import on_all_cores, print_header, print_row, runs_wanted

ROWS = 5000


def features(rng):
    """Twenty: measurements, some with gaps, flags and categories."""
    labs = rng.normal(size=(14, ROWS))
    labs[10:][rng.random((4, ROWS)) < 0.3] = np.nan
    return pl.DataFrame(
        {
            **{f"lab_{at}": lab for at, lab in enumerate(labs)},
            **{f"flag_{at}": rng.random(ROWS) < 0.3 for at in range(3)},
            **{f"unit_{at}": rng.choice(list("ABCD"), ROWS) for at in range(3)},
        }
    )


def planted(rng, conditions):
    """5% of patients have 30% error, where the model implies 10% for everyone."""
    table = features(rng)
    if conditions == 1:
        group = table["lab_0"] > 1.645
    else:
        group = (table["lab_0"] > 0.76) & (table["lab_1"] < -0.76)
    error = rng.uniform(0.05, 0.15, ROWS)
    yes, wrong = rng.random(ROWS) < 0.2, rng.random(ROWS) < error + 0.2 * group.to_numpy()
    return table.with_columns(
        risk=np.where(yes, 1 - error, error), event=yes ^ wrong
    ), group.to_numpy()


def paper(rng):
    """Supplement A of Lefebvre et al.: a cluster far from all that the forest was trained on."""

    def classes(*parts):
        points = [rng.normal(centre, spread, (count, 2)) for count, centre, spread in parts]
        return np.vstack(points), np.repeat(np.arange(len(parts)) % 2, [len(p) for p in points])

    near, far = (3, 1.15), (1.5, 2)
    model = RandomForestClassifier(random_state=0).fit(
        *classes((680, (4, 1.65), near), (170, (4, -1.65), near))
    )
    x, y = classes(
        (680, (4, 2), near), (170, (4, -2), near), (120, (17, 0), far), (30, (17, 0), far)
    )
    table = pl.DataFrame(
        {"x1": x[:, 0], "x2": x[:, 1], "risk": model.predict_proba(x)[:, 1], "event": y}
    )
    return table, np.arange(1000) >= 850


def calibrated(rng):
    table = features(rng)
    risk = 1 / (1 + np.exp(2 - (table["lab_0"] + table["lab_1"] + table["flag_0"]).to_numpy()))
    return table.with_columns(risk=risk, event=rng.random(ROWS) < risk), None


def noise(rng):
    """One answer in five is wrong, whoever the patient: twice what the model implies."""
    error, yes = rng.uniform(0.05, 0.15, ROWS), rng.random(ROWS) < 0.3
    risk, event = np.where(yes, 1 - error, error), yes ^ (rng.random(ROWS) < 0.2)
    return features(rng).with_columns(risk=risk, event=event), None


def at_the_limit(rng):
    """Half the patients err exactly 1.5 times what the model implies, which is not yet weak."""
    table = features(rng)
    event = rng.random(ROWS) < np.where(table["lab_0"] > 0, 0.3, 0.2)
    return table.with_columns(risk=0.2, event=event), None


def repeated(rng):
    """As `at_the_limit`, but a patient's rows are copies."""
    who = np.repeat(np.arange(1500), rng.geometric(0.3, 1500))
    return at_the_limit(rng)[0][who].with_columns(patient=who), None


SCENES = {
    "the paper's cluster": paper,
    "planted, one condition": lambda rng: planted(rng, 1),
    "planted, two conditions": lambda rng: planted(rng, 2),
    "calibrated": calibrated,
    "noise": noise,
    "at the limit": at_the_limit,
    "at the limit, patients repeat": repeated,
}


def one_run(scene, run, **options):
    """Whether any weak profile is confirmed, whether one has Jaccard 0.5 with the group, and the
    accuracy gained by keeping the most confident half."""
    table, group = SCENES[scene](np.random.default_rng(run))
    patient = "patient" if "patient" in table.columns else None
    found = signoff.audit(table, outcome="event", probability="risk", patient=patient, **options)
    # The paper's forest is partly aware that it is lost, so its cluster may be hard and not weak.
    kinds = ("weak", "hard", "errs often") if scene == "the paper's cluster" else ("weak",)
    members = [found.members(each, table) for each in found.results.profiles if each.kind in kinds]
    recovered = group is not None and any(
        2 * (m & group).sum() >= (m | group).sum() for m in members
    )
    accuracy = found.results.curves.metrics["accuracy"].value
    return bool(found.weak_profiles), recovered, accuracy[49] - accuracy[99]


def main():
    runs = runs_wanted(__doc__, 200)
    print_header(f"{runs} runs", "a weak profile", "the group recovered", "accuracy gained at 50%")
    results = on_all_cores(one_run, [(scene, run) for scene in SCENES for run in range(runs)])
    for scene in SCENES:
        some, recovered, gain = np.mean([next(results) for _ in range(runs)], axis=0)
        print_row(scene, f"{some:.1%}", f"{recovered:.1%}", f"{gain:+.4f}")


if __name__ == "__main__":
    main()
