"""`signoff.demo`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from signoff.api.certification import Certification, certify
from signoff.base.files import write_texts
from signoff.base.settings import settings_text
from signoff.studies.demo import DEMO_TITLE, simulated_cohort

DEMO_TABLE = "simulated_cohort.csv"
DEMO_BUDGET = 0.1


def demo(out: str | os.PathLike[str] = "signoff-demo", *, overwrite: bool = False) -> Certification:
    """Certify a gate on a simulated cohort, and write it to `out` with its report and its table."""
    folder, table = Path(out).expanduser(), simulated_cohort()
    options: dict[str, Any] = {"outcome": "died", "probability": "risk", "max_error": DEMO_BUDGET}
    options["title"] = DEMO_TITLE
    settings = settings_text("certify", {"table": folder / DEMO_TABLE, **options})
    result = replace(certify(table, **options), settings=settings)
    write_texts(
        {**result.files(folder), folder / DEMO_TABLE: table.write_csv()}, overwrite=overwrite
    )
    return result
