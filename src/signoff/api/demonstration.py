"""`signoff.demo`."""

import os
from pathlib import Path

from signoff.api.certification import Certification, certify
from signoff.base.files import write_texts
from signoff.studies.demo import DEMO_TITLE, simulated_cohort

DEMO_TABLE = "simulated_cohort.csv"
DEMO_BUDGET = 0.1


def demo(out: str | os.PathLike[str] = "signoff-demo", *, overwrite: bool = False) -> Certification:
    """Certify a gate on a simulated cohort, and write it to `out` with its report and its table."""
    folder, table = Path(out).expanduser(), simulated_cohort()
    result = certify(
        table, outcome="died", probability="risk", max_error=DEMO_BUDGET, title=DEMO_TITLE
    )
    write_texts(
        {**result.files(folder), folder / DEMO_TABLE: table.write_csv()}, overwrite=overwrite
    )
    return result
