"""The public functions, which join the layers below."""

from signoff.api.auditing import Audit, audit
from signoff.api.certification import Certification, certify
from signoff.api.demonstration import demo
from signoff.api.explaining import Explanations, explain
from signoff.api.trusting import TrustAnalysis, trust
from signoff.api.validating import Validation, validate
from signoff.base.errors import InputError
from signoff.explanations.rule import TrustRule
from signoff.gate.gate import Gate, load_gate

__all__ = [
    "Audit",
    "Certification",
    "Explanations",
    "Gate",
    "InputError",
    "TrustAnalysis",
    "TrustRule",
    "Validation",
    "audit",
    "certify",
    "demo",
    "explain",
    "load_gate",
    "trust",
    "validate",
]
