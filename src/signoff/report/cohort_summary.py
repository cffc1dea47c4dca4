"""How a cohort was made, in a few lines of plain text."""

from signoff.base.errors import counted, listed
from signoff.icu.building import Built
from signoff.report import wording


def cohort_summary(results: Built) -> str:
    stays, patients = counted(results.stays, "stay"), counted(results.patients, "patient")
    top = [f"{results.database}: {stays} of {patients}."]
    for name, count in results.outcomes.items():
        unknown = results.unknown[name]
        top.append(f"{name}: {count:,}" + f", and not recorded for {unknown:,}" * bool(unknown))
    flow = [f"{'Removed':>9}{'Stays':>9}{'Patients':>10}"]
    flow += [f"{s.removed:>9,}{s.stays:>9,}{s.patients:>10,}  {s.step}" for s in results.flow]
    notes = []
    if results.missing_tables:
        notes.append(
            f"Optional tables that are missing: {listed(results.missing_tables, most=20)}."
        )
    if results.absent:
        notes.append(f"Absent, and so empty: {listed(results.absent, most=80)}.")
    if results.coded:
        notes.append(
            f"From discharge codes, which leak the future: {listed(results.coded, most=20)}."
        )
    elif "aids" in results.absent and results.database != "eICU":
        notes.append("MIMIC has chronic conditions only as discharge codes, so SAPS II lacks them.")
    return wording.paragraphs(None, top, flow if len(results.flow) > 1 else [], notes)
