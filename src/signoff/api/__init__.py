"""The public functions, which join the layers below."""

from signoff.api.auditing import Audit, audit
from signoff.api.certification import Certification, certify
from signoff.api.cohorts import IcuCohort, cohort
from signoff.api.deciding import decide_file
from signoff.api.demonstration import demo
from signoff.api.explaining import Explanations, explain
from signoff.api.logs import Log, open_log
from signoff.api.monitoring import Monitoring, monitor
from signoff.api.panel_demonstration import panel_demo
from signoff.api.panel_scoring import PanelScore, score_panel
from signoff.api.panels import Panel, new_panel, open_panel
from signoff.api.studies import Study, study_med3pa, study_trust_gate
from signoff.api.trusting import TrustAnalysis, trust
from signoff.api.validating import Validation, validate
from signoff.base.errors import InputError
from signoff.explanations.rule import TrustRule
from signoff.gate.gate import Gate, load_gate
from signoff.studies.demo import simulated_cohort

__all__ = [
    "Audit",
    "Certification",
    "Explanations",
    "Gate",
    "IcuCohort",
    "InputError",
    "Log",
    "Monitoring",
    "Panel",
    "PanelScore",
    "Study",
    "TrustAnalysis",
    "TrustRule",
    "Validation",
    "audit",
    "certify",
    "cohort",
    "decide_file",
    "demo",
    "explain",
    "load_gate",
    "monitor",
    "new_panel",
    "open_log",
    "open_panel",
    "panel_demo",
    "score_panel",
    "simulated_cohort",
    "study_med3pa",
    "study_trust_gate",
    "trust",
    "validate",
]
