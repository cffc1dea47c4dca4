"""Who is who across a study's tables, and the random order that every split follows."""

import hashlib
from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np
import polars as pl

from signoff.base.arrays import FloatArray, IntArray
from signoff.base.errors import InputError
from signoff.tables.kinds import kind_of
from signoff.tables.sheet import Sheet


def keys_of(sheet: Sheet, patient: str) -> pl.Series:
    """One key for all spellings of an identifier."""
    levels = sheet.column(patient).levels()
    if (levels.codes < 0).any():
        raise InputError(f"Column {patient!r} is blank in some rows. Fill it in.")
    return levels.keys.gather(levels.codes)


def check_unnamed(sheets: Sequence[Sheet], outcomes: Collection[str]) -> None:
    """Refuse tables that share identifiers: a model would be judged on its training patients."""
    for one, other in combinations(sheets, 2):
        for name in (
            each for each in one.frame.columns if each not in outcomes and other.own(each)
        ):
            ours, theirs = one.column(name), other.column(name)
            if kind_of(name, ours) == "identifier" and {*ours.levels().keys} & {
                *theirs.levels().keys
            }:
                raise InputError(
                    f"Two tables share values of {name!r}. If it is the patient, name it with "
                    "--patient. If no patient is in both, give --patient none."
                )


def shuffled(patient: IntArray, rows: FloatArray, seed: int) -> IntArray:
    """An order of sorted rows. They add to the seed, or tied rows would always fall alike."""
    digest = hashlib.sha256(np.nan_to_num(rows + 0.0, nan=-np.pi).tobytes()).digest()
    rng = np.random.default_rng([seed, *digest[:8]])
    return np.lexsort((rng.random(len(patient)), rng.permutation(patient.max() + 1)[patient]))
