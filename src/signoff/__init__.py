"""Decide when a clinical AI model may act without human review."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from signoff.api import (
        Audit,
        Certification,
        Explanations,
        Gate,
        IcuCohort,
        InputError,
        Log,
        Monitoring,
        Panel,
        PanelScore,
        Study,
        TrustAnalysis,
        TrustRule,
        Validation,
        audit,
        certify,
        cohort,
        decide_file,
        demo,
        explain,
        load_gate,
        monitor,
        new_panel,
        open_log,
        open_panel,
        panel_demo,
        score_panel,
        study_med3pa,
        study_trust_gate,
        trust,
        validate,
    )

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
    "study_med3pa",
    "study_trust_gate",
    "trust",
    "validate",
]


def __getattr__(name: str) -> Any:
    """Import the numeric stack on first use, so that `signoff --help` starts at once."""
    if name not in __all__:
        raise AttributeError(f"module 'signoff' has no attribute {name!r}")
    from signoff import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
