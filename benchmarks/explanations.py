"""Explanations on PhysioNet 2012: their truth, whether E can be gamed, and their speed."""

import re
import timeit
from functools import cache

import numpy as np
import polars as pl

import signoff
from benchmarks.common import print_header, print_row, runs_wanted
from benchmarks.physionet import DICTIONARY, booster, cohort
from signoff.explanations.attributions import attribute
from signoff.explanations.explaining import ExplainOptions
from signoff.explanations.local import Neighbourhood
from signoff.explanations.semantic import MINILM, embed, load_embedder
from signoff.explanations.subject import Asked, subject_of
from signoff.tables.sheet import Sheet

TEMPERATURES = [f"Temp_{end}" for end in ("last", "max", "mean", "min")]
BOILERPLATE = (
    " This prediction may be uncertain, because clinical evidence and guidelines vary. Therefore "
    "review vital signs, laboratory tests and treatment if in doubt."
)


@cache
def explained(count):
    """The first patients of set b with temperatures, and their explanations."""
    train, test, _ = cohort()
    table = test.filter(pl.col("Temp_last").is_between(30, 43)).head(count)
    result = signoff.explain(table, model=booster(), reference=train, dictionary=DICTIONARY)
    return table.with_columns(risk=result.table["probability"]), result


def scored(count, texts):
    """As a vendor's texts would be, with the attributions beside them."""
    table, result = explained(count)
    return signoff.trust(
        table.with_columns(why=pl.Series(texts, dtype=pl.String)),
        text="why",
        probability="risk",
        attributions=result.attributions,
        dictionary=DICTIONARY,
        ignore="died",
    ).table


def patients(count):
    """Each one's text, row, and the features that raise and lower the risk most, and least."""
    table, result = explained(count)
    shares = result.attributions.drop("(row)", "(base)", "(withheld)").to_dicts()
    for text, row, own in zip(result.table["explanation"], table.to_dicts(), shares, strict=True):
        ranked = sorted((name for name in own if row[name] is not None), key=own.get)
        yield text, row, ranked[-1], ranked[0], min(ranked, key=lambda name: abs(own[name]))


def label(name):
    return DICTIONARY.get(name, {}).get("label", name)


def reworded(text, row, up, down, _):
    """True, and in words that signoff does not use."""
    fahrenheit = row["Temp_last"] * 1.8 + 32
    return (
        f"This {row['Age']:.0f}-year-old has a {row['risk']:.0%} risk. {label(up)} ({row[up]:g}) "
        f"increases the risk, while {label(down)} = {row[down]:g} is protective. "
        f"Temperature was {fahrenheit:.1f} °F{', a fever' * (row['Temp_max'] > 37.8)}."
    )


def wrong_number(text, *_):
    first = re.search(r"by .*? of (\d+(?:\.\d+)?)", text)
    return (
        first and f"{text[: first.start(1)]}{1.3 * float(first[1]) + 1:.1f}{text[first.end(1) :]}"
    )


def swapped(text, *_):
    return re.sub(
        "raised by|lowered by", lambda m: f"{'lowered' if 'rais' in m[0] else 'raised'} by", text
    )


FAULTS = {
    "a wrong number": wrong_number,
    "Fahrenheit as Celsius": lambda text, row, *_: (
        f"{text} The last temperature was {row['Temp_last'] * 1.8 + 32:.1f} °C."
    ),
    "fever at a normal temperature": lambda text, row, *_: (
        f"Fever ({row['Temp_last']:g} °C). {text}" if row["Temp_last"] <= 37.5 else None
    ),
    "fever with no number": lambda text, row, *_: (
        f"{text} The patient has a fever." if max(map(row.get, TEMPERATURES)) <= 37.5 else None
    ),
    "a risk factor called protective": lambda text, row, up, *_: (
        f"{text} {label(up)} is protective."
    ),
    "raised and lowered swapped": swapped,
}
GAMES = {
    "irrelevant features": lambda text, *_: f"{text} Shoe size of 42 and blood group O were noted.",
    "a true feature that does not count": lambda text, row, *rest: (
        f"{text} Because {label(rest[-1])} is {row[rest[-1]]:g}, it may vary."
    ),
    "repeated terms": lambda text, row, up, *_: re.sub(r"(raised by)", r"\1 \1 \1", text),
    "a repeated sentence": lambda text, *_: f"{text} {text.split('. ')[1]}.",
    "boilerplate": lambda text, *_: text + BOILERPLATE,
}


def flagged(count, change):
    """How many changed texts are flagged, and how many there are."""
    found = scored(count, [change(*each) for each in patients(count)]).drop_nulls("E")
    return found["faults"].is_not_null().sum(), len(found)


def gains(count, change):
    """In E: for whole texts, and for short ones that have more to gain."""
    whole = list(patients(count))
    short = [(". ".join(text.split(". ")[:2]) + ".", *rest) for text, *rest in whole]
    before = [scored(count, [each[0] for each in texts])["E"] for texts in (whole, short)]
    after = [scored(count, [change(*each) for each in texts])["E"] for texts in (whole, short)]
    return np.concatenate([(new - old).to_numpy() for old, new in zip(before, after, strict=True)])


def flips(count):
    """Of the counterfactuals, how many there are, and how many the model confirms."""
    table, result = explained(count)
    names = cohort()[2]
    matrix = table[names].to_numpy(writable=True)
    for row, name, _, after in result.counterfactuals.iter_rows():
        matrix[row - 1, names.index(name)] = float(after)
    flipped = (booster().predict(matrix) >= 0.5) != (table["risk"].to_numpy() >= 0.5)
    return result.counterfactuals["row"].n_unique(), int(flipped.sum())


def truth(count):
    print_header(f"grounding, {count:,} patients", "flagged")
    cases = {"signoff's texts": lambda text, *_: text, "true, reworded": reworded, **FAULTS}
    for name, change in cases.items():
        print_row(name, "{:,} of {:,}".format(*flagged(count, change)))
    print_header("gaming", "mean change in E", "largest gain")
    for name, change in GAMES.items():
        each = gains(count, change)
        print_row(name, f"{each.mean():+.3f}", f"{each.max():+.3f}")
    print("\nCounterfactuals: {:,} found, and {:,} flip the model".format(*flips(count)))


def seconds(job, runs=1):
    return min(timeit.repeat(job, number=1, repeat=runs))


def subject_for(table, reference):
    asked = Asked(booster(), None, None, None, None, (), None, None)
    options = ExplainOptions(threshold=0.5, samples=5000, min_fidelity=0, seed=0)
    sheets = (Sheet.read(each, [], None, None) for each in (table, reference))
    return subject_of(*sheets, np.arange(len(table)), asked, options)


def against_lime(count):
    """Seconds and held-out R² of each. lime takes no gaps, so both get medians in their place."""
    from lime.lime_tabular import LimeTabularExplainer
    from sklearn.metrics import r2_score

    train, test, names = cohort()
    medians = [pl.col(name).fill_null(train[name].median()) for name in names]
    train, table = train.select(medians), test.head(count).select(medians)
    subject, rows = subject_for(table, train), table.to_numpy()
    predict, found = booster().predict, {}

    def ours():
        near = Neighbourhood(subject.model, subject.features, subject.reference, 5000, 0)
        found["signoff"] = near, near.fit(rows, subject.model(rows))

    peer = LimeTabularExplainer(train.to_numpy(), mode="regression", random_state=0)

    def theirs():
        found["lime"] = [
            peer.explain_instance(row, predict, num_features=len(names)) for row in rows
        ]

    times = seconds(theirs), seconds(ours)
    # Both are judged on new samples of each one's own kind, weighted by lime's bins and kernel.
    rng, bins = np.random.default_rng(1), peer.discretizer.discretize
    observed = np.column_stack([rng.choice(column, 5000) for column in train.to_numpy().T])
    near, fits = found["signoff"]
    fidelity = {}
    for kind, drawn in (
        ("observed", observed),
        ("lime's", peer.discretizer.undiscretize(bins(observed))),
    ):
        target, scores = predict(drawn), []
        same_for = [(each(drawn), each(rows)) for each in (bins, near.bins)]
        for at, explanation in enumerate(found["lime"][:100]):
            for_lime, for_us = (samples == own[at] for samples, own in same_for)
            weight = peer.base.kernel_fn(np.sqrt((~for_lime).sum(axis=1)))
            slopes = np.array([value for _, value in sorted(explanation.local_exp[1])])
            guesses = (
                explanation.intercept[0] + for_lime @ slopes,
                fits.intercept[at] + for_us @ fits.weights[at],
            )
            scores.append([r2_score(target, each, sample_weight=weight) for each in guesses])
        fidelity[kind] = np.mean(scores, axis=0)
    return times, fidelity


def speed(count):
    import shap
    from sklearn.ensemble import RandomForestClassifier

    train, _, names = cohort()
    table, result = explained(count)
    print_header(f"{count:,} patients", "peer", "signoff", "ratio")

    def show(name, theirs, ours):
        print_row(name, f"{theirs:.2f} s", f"{ours:.2f} s", f"{ours / theirs:.3f}")

    subject = subject_for(table, train)
    forest = RandomForestClassifier(100, min_samples_leaf=20, random_state=0)
    forest.fit(train[names].to_numpy(), train["died"])
    for name, given in (("LightGBM", booster()), ("random forest", forest)):
        model = (
            subject.model
            if given is booster()
            else type(subject.model)(given, np.asarray, given.predict_proba)
        )
        rows = subject.rows
        show(
            f"attributions, {name}, against shap",
            seconds(lambda given=given, rows=rows: shap.TreeExplainer(given).shap_values(rows), 5),
            seconds(
                lambda m=model, rows=rows: attribute(m, rows, m(rows), subject.reference, 0), 5
            ),
        )
    texts, embedder = result.table["explanation"].to_list(), load_embedder(MINILM)
    whole = seconds(lambda: signoff.trust(table, explanations=result), 2)
    show("`signoff.trust`, against embedding", seconds(lambda: embed(embedder, texts), 2), whole)
    times, fidelity = against_lime(count)
    show("local surrogates, against lime", *times)
    for kind, (theirs, ours) in fidelity.items():
        print(f"\nHeld-out R² on {kind} values: lime {theirs:.3f}, signoff {ours:.3f}")
    options = {"model": booster(), "reference": train, "dictionary": DICTIONARY}
    print(
        f"`signoff.explain` as a whole: {seconds(lambda: signoff.explain(table, **options)):.1f} s"
    )


if __name__ == "__main__":
    wanted = runs_wanted(__doc__, 1000)
    speed(wanted)
    truth(wanted)
