"""`signoff.panel_demo`."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from signoff.api.certification import Certification, certify
from signoff.api.outputs import Reported
from signoff.api.panel_scoring import PanelScore, score_panel
from signoff.api.panels import new_panel
from signoff.base.files import check_free, write_texts
from signoff.panel.policy import example_policy
from signoff.studies.panels import ALERTS, World, device_alerts, icu_patients, simulate_experts

_TABLE, _STUDY, _POLICY = "simulated_cases.csv", "study.sqlite", "example-policy.toml"
_MOST_ROUNDS = 3


def panel_demo(
    out: str | os.PathLike[str] = "signoff-panel-demo", *, overwrite: bool = False
) -> dict[str, Reported]:
    """Run two studies with simulated experts, and certify a gate under the first one's budget.

    Gives the results 'icu', 'icu-gate' and 'devices'. Each is written to a folder of that name.
    """
    folder = Path(out).expanduser()
    policy, of_study = folder / _POLICY, (_TABLE, _STUDY, *PanelScore.FILES)
    files = {"icu": of_study, "icu-gate": Certification.FILES, "devices": of_study}
    for path in (policy, *(folder / name / file for name in files for file in files[name])):
        check_free(path, overwrite=overwrite)
    write_texts({policy: example_policy()}, overwrite=True)
    columns: dict[str, Any] = {"outcome": "died", "probability": "risk"}
    icu = _study(
        folder / "icu",
        icu_patients(),
        ["intensive care"] * 2 + ["nursing"] * 2 + ["ethics"],
        **columns,
        text="explanation",
        question="Will this patient die in hospital?",
        stratify="risk",
        dimensions=True,
        title="ICU patients: simulated cases and simulated experts",
    )
    gate = certify(
        folder / "icu" / _TABLE,
        **columns,
        ignore="E",
        panel=folder / "icu" / _STUDY,
        policy=policy,
        title="A gate under a simulated panel's budget: no real patients",
    )
    devices = _study(
        folder / "devices",
        device_alerts(),
        ["security"] * 3 + ["clinical engineering"] * 3,
        answer="verdict",
        options=ALERTS,
        outcome="confirmed",
        text=["rule", "weights"],
        by="device",
        question="What is this alert?",
        title="Device alerts: simulated cases and simulated experts",
    )
    results: dict[str, Reported] = {"icu": icu, "icu-gate": gate, "devices": devices}
    for name, result in results.items():
        result.save(folder / name, overwrite=True)
    return results


def _study(folder: Path, world: World, disciplines: list[str], **options: Any) -> PanelScore:
    write_texts({folder / _TABLE: world.table.write_csv()}, overwrite=True)
    experts = {f"Simulated {at}": each for at, each in enumerate(disciplines, start=1)}
    panel = new_panel(
        folder / _TABLE,
        out=folder / _STUDY,
        experts=experts,
        simulated=True,
        overwrite=True,
        **options,
    )
    rng = np.random.default_rng(0)
    simulate_experts(panel.study, world, rng)
    for _ in range(_MOST_ROUNDS):
        if panel.adjudicate():
            simulate_experts(panel.study, world, rng)
    return score_panel(panel, policy=folder.parent / _POLICY)
